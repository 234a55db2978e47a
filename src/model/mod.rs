//! From a topology, parameters, a collective and a size to a time, with its terms.
