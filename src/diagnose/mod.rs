//! From runs, and what was expected of them, to findings.
