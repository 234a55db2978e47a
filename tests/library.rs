//! The public Rust API, used from outside the crate.

mod common;

use approx::assert_relative_eq;
use collcost::{Bytes, Calibration, Cluster, Collective, Forced, Model, Runs};
use common::{Scratch, json, made_up_log, run};

const GIB: Bytes = Bytes::new(1 << 30);

fn micros(model: &Model, cluster: &Cluster) -> f64 {
    let predictor = model.predictor(cluster, Collective::AllReduce, Forced::default()).unwrap();
    predictor.time(GIB).as_micros()
}

fn command_micros(flags: &str) -> f64 {
    json(&format!("predict --size 1GiB {flags}"))["points"][0]["time_us"].as_f64().unwrap()
}

/// Made up: 40 µs, and then 150 GB/s.
fn slow_log(scratch: &Scratch, nodes: u32) -> String {
    let rows: Vec<_> = (10..=32).map(|n| (1 << n, 40.0 + f64::from(n).exp2() / 150e3)).collect();
    let log = made_up_log("all_reduce", "NVIDIA H100 80GB HBM3", nodes, 8, &rows);
    scratch.write(&format!("{nodes}n.log"), log)
}

#[test]
fn every_way_to_describe_a_cluster_agrees_with_the_command() {
    let preset = Cluster::preset("dgx-h100", 128).unwrap();
    let text = "nodes = 128\nnode.preset = 'dgx-h100'";
    assert_eq!(text.parse::<Cluster>().unwrap(), preset);
    assert_eq!(Cluster::load(Scratch::new().write("ours.toml", text)).unwrap(), preset);
    let expected = command_micros("--node dgx-h100 --nodes 128");
    assert_relative_eq!(micros(&Model::default(), &preset), expected, max_relative = 1e-12);
}

#[test]
fn errors_are_the_commands() {
    let error = Cluster::preset("dgx-h1000", 2).unwrap_err();
    assert_eq!(run("predict --node dgx-h1000", 2).1, format!("error: {error}\n"));
    assert!(Cluster::preset("dgx-h100", 0).is_err());
    assert!(Cluster::preset("dgx-h100", u32::MAX).is_err());
}

#[test]
fn a_calibration_follows_its_logs_and_survives_saving() {
    let scratch = Scratch::new();
    let (log, file) = (slow_log(&scratch, 2), scratch.path("fitted.toml"));
    let cluster = Cluster::preset("dgx-h100", 2).unwrap();
    let fitted = Calibration::fit(&Runs::read([&log], &cluster).unwrap()).unwrap();
    assert_relative_eq!(micros(fitted.model(), &cluster), 7198.3, max_relative = 0.1);

    assert!(fitted.save(&log).unwrap_err().cause().contains("overwrite an input"));
    fitted.save(&file).unwrap();
    let larger = cluster.with_nodes(16).unwrap();
    let expected = command_micros(&format!("--node dgx-h100 --nodes 16 --calibration {file}"));
    for model in [fitted.model(), Calibration::load(&file).unwrap().model()] {
        assert_relative_eq!(micros(model, &larger), expected, max_relative = 1e-9);
    }
}

#[test]
fn a_validation_counts_the_rows_that_the_fit_saw() {
    let scratch = Scratch::new();
    let logs = [2, 4].map(|nodes| slow_log(&scratch, nodes));
    let both = Runs::read(&logs, &Cluster::preset("dgx-h100", 1).unwrap()).unwrap();
    let mut first = both.clone();
    first.retain(|run| run.cluster().nodes() == 2);
    let validation = Calibration::fit(&first).unwrap().model().validate(&both).unwrap();
    assert_eq!((validation.rows, validation.rows_seen), (46, 23));
    let bands: Vec<_> = validation.errors.iter().map(|it| (it.band.as_str(), it.rows)).collect();
    assert_eq!(bands, [("small", 20), ("mid", 14), ("large", 12), ("all", 46)]);
}

#[test]
fn no_runs_are_refused() {
    let cluster = Cluster::preset("dgx-h100", 1).unwrap();
    assert!(Runs::read([""; 0], &cluster).is_err());
    let mut runs = Runs::published().unwrap();
    runs.retain(|_| false);
    assert!(Calibration::fit(&runs).is_err());
    assert!(Model::default().validate(&runs).is_err());
}
