//! A job packed under the leaves beside the same job scattered, where that matters.

use serde::Serialize;

use super::Question;
use crate::topology::fabric::{Placement, Placing};
use crate::{Bytes, Cluster, Model, Result, Time};

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Placements {
    #[serde(flatten)]
    pub placing: Placing,
    pub points: Vec<PlacedPoint>,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct PlacedPoint {
    #[serde(rename = "size_bytes")]
    pub size: Bytes,
    #[serde(rename = "packed_us")]
    pub packed: Time,
    #[serde(rename = "scattered_us")]
    pub scattered: Time,
}

impl Placements {
    pub(super) fn new(
        model: &Model,
        cluster: &Cluster,
        question: &Question,
        sizes: &[Bytes],
    ) -> Result<Option<Self>> {
        let Some(placing) = cluster.placing() else { return Ok(None) };
        let predictors = [Placement::Packed, Placement::Scattered].map(|placement| {
            Some(model.predictor(&cluster.placed(placement)?, question.collective, question.forced))
        });
        let [Some(packed), Some(scattered)] = predictors else { return Ok(None) };
        let (packed, scattered) = (packed?, scattered?);
        let point = |&size| PlacedPoint {
            size,
            packed: packed.time(size),
            scattered: scattered.time(size),
        };
        Ok(Some(Self { placing, points: sizes.iter().map(point).collect() }))
    }
}
