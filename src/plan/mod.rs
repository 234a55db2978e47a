//! Planning a cluster: fabrics, sweeps and training steps.

pub(crate) mod fabric;
pub(crate) mod step;
pub(crate) mod sweep;

fn those_that_hold<T>(items: impl IntoIterator<Item = (bool, T)>) -> Vec<T> {
    items.into_iter().filter_map(|(holds, item)| holds.then_some(item)).collect()
}

/// Writes warnings as their text.
fn as_texts<S: serde::Serializer>(items: &[impl ToString], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(items.iter().map(ToString::to_string))
}
