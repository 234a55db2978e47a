//! What `collcost diagnose` shows.
