//! What `collcost fabric` shows.
