//! From runs to parameters and their uncertainty.
