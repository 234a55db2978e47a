//! Files that users keep must go on opening whole. The default model's numbers may change, so
//! every expected figure here follows from the files themselves.

mod common;

use approx::assert_relative_eq;
use common::{json, run};
use serde_json::Value;

const FORMATS: &str = "tests/fixtures/formats";

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap()).collect()
}

#[test]
fn a_cluster_file_opens() {
    let forecast = json(&format!("predict --cluster {FORMATS}/cluster-v1.toml --size 8GiB"));
    assert_eq!(forecast["ranks"], 512);
    let understood = format!("{} {}", forecast["cluster"], forecast["assumptions"]);
    for fact in ["own-gpu", "300 GB/s", "roce", "4 × 200 Gb/s", "3:1", "NVLS off", "10%", "4096"] {
        assert!(understood.contains(fact), "`{fact}` is not in: {understood}");
    }
    // A node's NICs give 100 GB/s, and a ring over 64 nodes cannot do much better.
    let busbw = number(&forecast["points"][0]["busbw_gb_s"]);
    assert!((20.0..102.0).contains(&busbw), "{busbw}");
}

#[test]
fn workload_files_open() {
    let step = |file| json(&format!("step {FORMATS}/{file} --node dgx-h100 --nodes 64"));
    let derived = step("workload-v1.toml");
    // 4,194,304 tokens over 64 replicas, 4096 at a time.
    for (key, value) in [("tp", 2), ("pp", 4), ("dp", 64), ("ep", 16), ("microbatches", 16)] {
        assert_eq!(derived[key], value, "{key}");
    }
    // The bubble is (4 - 1) ÷ (16 × 2) of the compute.
    let parts = [("compute", 2e6), ("bubble", 187_500.0), ("update", 2e4), ("straggler", 5e3)];
    for (part, micros) in parts {
        assert_relative_eq!(number(&derived[format!("{part}_us")]), micros, max_relative = 1e-9);
    }
    assert!(number(&derived["step_us"]) > 2_212_500.0);

    let listed = &step("workload-listed-v1.toml")["collectives"];
    assert_eq!(names(listed), ["gradients"]);
    assert_eq!((&listed[0]["size_bytes"], &listed[0]["count"]), (&(192 << 20).into(), &2.into()));
    assert_eq!(listed[0]["algorithm"], "ring");
}

#[test]
fn a_dataset_opens() {
    let validation = json(&format!("validate {FORMATS}/dataset-v1.toml"));
    assert_eq!(names(&validation["runs"]), ["one-node", "two-nodes"]);
    assert_eq!(names(&validation["left_out"]), ["faulty", "undescribed"]);
    assert_eq!(validation["rows"], 24);
    let two_nodes = &validation["runs"][1];
    assert_eq!(two_nodes["ranks"], 16);
    assert_eq!(two_nodes["points"][10]["size_bytes"], 1 << 30);
    assert_eq!(two_nodes["points"][10]["measured_us"], 7188.3);
}

#[test]
fn each_models_calibration_opens_and_follows_its_rows() {
    for model in ["classic", "nccl"] {
        let flag = format!("--calibration {FORMATS}/calibration-{model}-v1.toml");
        let forecast = json(&format!("predict --node dgx-h100 --nodes 2 --size 1GiB {flag}"));
        assert_eq!(forecast["model"], model);
        // The made-up cluster is much slower than a healthy one, which takes about 4500 µs.
        assert_relative_eq!(number(&forecast["points"][0]["time_us"]), 7188.3, max_relative = 0.15);
        let validation = json(&format!("validate {FORMATS}/dataset-v1.toml {flag}"));
        assert_eq!(validation["rows_seen_by_calibration"], 24);
    }
}

#[test]
fn a_baseline_opens_and_still_gates() {
    let gate = format!(
        "validate {FORMATS}/dataset-v1.toml --model classic --baseline {FORMATS}/baseline-v1.toml \
         --tolerance 100"
    );
    // Two runs in three bands.
    assert_eq!(json(&gate)["checks"].as_array().unwrap().len(), 6);
    assert!(run(&format!("{gate} --param network.alpha=10ms"), 1).1.contains("two-nodes (small)"));
}
