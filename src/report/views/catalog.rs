//! What `collcost catalog` shows.
