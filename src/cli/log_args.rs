//! The flags that say how to read logs, and which of their runs to use.
