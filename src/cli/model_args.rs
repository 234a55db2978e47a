//! The flags that choose a model and its parameters.
