//! What `collcost step` shows.
