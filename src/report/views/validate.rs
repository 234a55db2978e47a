//! What `collcost validate` shows.
