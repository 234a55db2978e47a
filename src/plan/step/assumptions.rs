//! What a step's figures rest on, in words.

use super::Placed;
use crate::plan::those_that_hold;

impl Placed<'_> {
    pub(crate) fn assumptions(&self) -> Vec<String> {
        let (job, keys) = (&self.job, self.job.keys());
        let is_derived = job.workload.listed().is_empty();
        let compute = match (keys.compute, keys.compute_gpus, keys.efficiency) {
            (Some(time), Some(gpus), _) => {
                format!("Compute takes {time} on {} GPUs, and scales perfectly.", gpus.0)
            }
            (Some(time), None, _) => {
                format!("Compute takes {time}, whatever the number of GPUs (compute_gpus).")
            }
            (None, _, Some(share)) => {
                format!("Compute runs at {share} of peak, whatever its shape (efficiency).")
            }
            (None, _, None) => "The step has no compute.".into(),
        };
        let peak = keys.peak_tflops.filter(|_| job.time_at_peak().is_some()).map(|peak| {
            format!("A GPU's peak is the workload's {} TFLOP/s, whatever the cluster's GPU (peak_tflops).", peak.0)
        });
        let gradients = match (job.is_sharded(), job.overlaps()) {
            (true, _) => "FSDP gathers each bucket's weights one bucket ahead, in every pass.",
            (false, true) => "Each bucket is reduced as the last backward pass completes it.",
            (false, false) => "Gradients are reduced once a step, with no overlap.",
        };
        let notes = [
            (true, compute.as_str()),
            (peak.is_some(), peak.as_deref().unwrap_or_default()),
            (
                keys.flops_per_token.is_none() && job.time_at_peak().is_some(),
                "FLOPs are 2 per active parameter and token forward and 4 backward, without \
                 attention scores (flops_per_token).",
            ),
            (
                self.schedule
                    .flows
                    .iter()
                    .any(|it| job.degrees.group(it.team).ranks < self.layout.ranks),
                "Ranks are placed with TP innermost, then EP, DP and PP. Groups of one kind run \
                 at once and share NICs and uplinks, and each sits under the leaves as the first does.",
            ),
            (is_derived && job.degrees.dp > 1 && (job.trains() || job.is_sharded()), gradients),
            (keys.hidden.is_some(), "Compute waits for tensor, expert and pipeline traffic."),
            (job.degrees.ep > 1 && is_derived, "Tokens are spread evenly over the experts."),
            (true, "Overlapped collectives do not slow compute, and memory is not checked."),
            (true, "The schedule is derived, not validated against measured steps."),
        ];
        those_that_hold(notes).into_iter().map(String::from).collect()
    }
}
