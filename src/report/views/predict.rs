//! What `collcost predict` shows.
