//! The flags that choose an output format, and the printing itself.
