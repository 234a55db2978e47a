//! The switched network between domains.

/// The Clos that joins the NICs, and how a job is placed and routed on it.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Fabric {}
