//! What `collcost sweep` shows.
