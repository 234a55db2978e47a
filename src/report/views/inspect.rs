//! What `collcost inspect` shows.
