//! Logs, each on the hardware that the user's flags or its folder describe.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::names::stable_names;
use super::{Sources, of_kind};
use crate::measure::log::IfBare;
use crate::measure::{Measurement, dataset, log};
use crate::topology::{ClusterSpec, gpu_for_device};
use crate::validate::warning::{gather, logs_left_out};
use crate::validate::{LeftOut, Run, RunSet, Warning};
use crate::{Error, Result};

impl Sources {
    /// Logs that cannot be predicted are left out with the reason, unless none can be.
    pub(super) fn add_logs(
        &self,
        paths: &[PathBuf],
        named_clusters: &[PathBuf],
        set: &mut RunSet,
    ) -> Result<Vec<log::Contradiction>> {
        let cluster_files = paths.iter().map(|path| self.cluster_file_for(path, named_clusters));
        let cluster_files = cluster_files.collect::<Result<Vec<_>>>()?;
        let given_as = |file: &Path| paths.iter().position(|path| file.starts_with(path));
        let if_bare =
            cluster_files.iter().map(|file| self.spec_of(file.as_ref()).map(|it| job_of(&it)));
        let if_bare = if_bare.collect::<Result<Vec<_>>>()?;
        let if_bare = |file: &Path| given_as(file).map_or(IfBare::Refuse, |at| if_bare[at]);
        let logs = log::read_with(paths, &self.options, if_bare)?.require_tables()?;
        set.files.extend(paths.iter().chain(cluster_files.iter().flatten()).cloned());
        set.files.extend(logs.measured_files);
        set.warnings.extend(logs.notices.iter().map(|it| Warning::Reading(it.to_string())));
        // Debug lines alone are evidence for a diagnosis, and no job that failed.
        let failed = logs.attempts.iter().filter(|it| it.ending.status != log::Status::Unknown);
        set.left_out.extend(failed.map(|it| LeftOut::log(&it.name, "the job printed no rows")));

        let names = stable_names(logs.runs.iter().map(|run| run.file.as_str()), paths);
        let mut sites: BTreeMap<Option<&PathBuf>, Vec<log::Run>> = BTreeMap::new();
        for mut run in logs.runs {
            run.name = run.name.replacen(&run.file, &names[&run.file], 1);
            let given = given_as(Path::new(&run.file));
            sites.entry(given.and_then(|at| cluster_files[at].as_ref())).or_default().push(run);
        }
        let site_count = sites.len();
        let (mut refusals, mut contradictions) = (Vec::new(), Vec::new());
        for (number, (file, runs)) in (1..).zip(sites) {
            let spec = self.spec_of(file)?;
            let site = if site_count == 1 { "logs".into() } else { format!("logs {number}") };
            contradictions.extend(log::contradictions(&runs));
            refusals.extend(add_site(&site, &spec, &runs, set)?);
        }
        match refusals.into_iter().next() {
            Some(refusal) if set.runs.is_empty() => Err(refusal),
            _ => Ok(contradictions),
        }
    }

    /// The keys of `file`, with those of the flags laid over them.
    fn spec_of(&self, file: Option<&PathBuf>) -> Result<ClusterSpec> {
        let flags = self.cluster.clone().unwrap_or_default();
        let Some(file) = file else { return Ok(flags) };
        let mut spec = ClusterSpec::load(file)?;
        spec.overlay(&flags);
        Ok(spec)
    }

    /// The cluster file in the folder `path`, or else among the paths, unless flags replace it.
    fn cluster_file_for(&self, path: &Path, named: &[PathBuf]) -> Result<Option<PathBuf>> {
        if self.is_cluster_whole {
            return Ok(None);
        }
        let beside =
            if path.is_dir() { of_kind(dataset::files_in(path)?, "cluster")? } else { vec![] };
        match if beside.is_empty() { named } else { &beside } {
            [] => Ok(None),
            [file] => Ok(Some(file.clone())),
            [first, second, ..] => Err(Error::new(
                format!("both {} and {} may be the cluster", first.display(), second.display()),
                "choose one with --cluster, or give each cluster's folder as a path of its own",
            )),
        }
    }
}

/// The job that `spec` describes. A fault in it is reported later, with the runs.
fn job_of(spec: &ClusterSpec) -> IfBare {
    spec.resolve_hardware().map_or(IfBare::Refuse, |cluster| IfBare::RanOn {
        nodes: spec.stated_nodes(),
        gpus_per_node: cluster.gpus_per_node,
    })
}

/// Adds the runs of one cluster. Gives the reason for the first that does not fit on it, if any.
fn add_site(
    site: &str,
    spec: &ClusterSpec,
    runs: &[log::Run],
    set: &mut RunSet,
) -> Result<Option<Error>> {
    let described = spec.names_gpu().then(|| spec.resolve_hardware()).transpose()?;
    let (mut first_refusal, mut refusals, mut other_gpus) = (None, Vec::new(), Vec::new());
    for run in runs {
        let measurement = match &described {
            Some(cluster) => run.measurement(cluster),
            None => on_its_own_gpu(run, spec),
        };
        match measurement {
            Ok(measurement) => {
                other_gpus.extend(other_gpu(run, &measurement).map(|gpus| (gpus, &run.name)));
                let measurement = Measurement { site: site.into(), ..measurement };
                set.runs.push(Run { measurement, origin: None });
            }
            Err(error) => {
                let cause = error.cause().trim_start_matches(&format!("run {}: ", run.number));
                set.left_out.push(LeftOut::log(&run.name, cause));
                refusals.push((Error::new(cause, error.fix()), &run.name));
                if run.collective.modelled().is_some() {
                    set.misfit.get_or_insert_with(|| error.clone());
                }
                first_refusal.get_or_insert(error);
            }
        }
    }
    let split: Vec<_> =
        runs.iter().filter(|run| run.groups > 1).map(|it| it.name.clone()).collect();
    set.warnings.extend((!split.is_empty()).then_some(Warning::SplitGroups { runs: split }));
    let mismatch = |((logged, described), runs)| Warning::OtherGpu { logged, described, runs };
    set.warnings.extend(logs_left_out(refusals).chain(gather(other_gpus).map(mismatch)));
    Ok(first_refusal)
}

fn on_its_own_gpu(run: &log::Run, spec: &ClusterSpec) -> Result<Measurement> {
    let nodes = run.nodes.unwrap_or(1).max(1);
    let cluster = spec.resolve_for_log(run.gpu.as_deref(), nodes, run.ranks.div_ceil(nodes));
    run.measurement(&cluster.map_err(|error| error.in_file(&run.file))?)
}

/// The log's GPU and the cluster's, where their families differ.
fn other_gpu(run: &log::Run, measurement: &Measurement) -> Option<(String, String)> {
    let (logged, described) = (gpu_for_device(run.gpu.as_deref()?)?, &measurement.cluster.node.gpu);
    (logged.family != described.family).then(|| (logged.name.clone(), described.name.clone()))
}
