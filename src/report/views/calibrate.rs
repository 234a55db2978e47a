//! What `collcost calibrate` shows.
