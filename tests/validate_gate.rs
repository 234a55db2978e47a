//! `collcost validate` as a gate: limits and baselines. The logs here are made up.

mod common;

use std::fs;

use common::{Scratch, assert_refused, collcost, json, made_up_log, run};

/// Predicts 10 µs + size ÷ 100 GB/s on two GPUs.
const MODEL: &str = "--model classic --param domain.alpha=5us --param domain.beta=100GB/s \
                     --param domain.utilisation=1";
/// Predicted as 20 and 10010 µs: errors of -20% in the small band and +10% in the large.
const ROWS: [(u64, f64); 2] = [(1_000_000, 25.0), (1_000_000_000, 9100.0)];

/// A folder of a cluster file and two logs.
struct Project(Scratch);

impl Project {
    fn new() -> Self {
        let project = Self(Scratch::new());
        project.0.write("runs/ours.toml", "nodes = 1\n[node]\npreset = \"dgx-h100\"\n");
        project.log("a.log", &ROWS);
        project.log("b.log", &ROWS[..1]);
        project
    }

    fn with_baseline() -> Self {
        let project = Self::new();
        run(&project.gate("--update-baseline"), 0);
        project
    }

    fn log(&self, name: &str, rows: &[(u64, f64)]) -> String {
        let log = made_up_log("all_reduce", "NVIDIA H100 80GB HBM3", 1, 2, rows);
        self.0.write(&format!("runs/{name}"), log)
    }

    fn baseline(&self) -> String {
        self.0.path("runs/baseline.toml")
    }

    fn edit_baseline(&self, edit: impl Fn(String) -> String) {
        fs::write(self.baseline(), edit(fs::read_to_string(self.baseline()).unwrap())).unwrap();
    }

    fn validate(&self, flags: &str) -> String {
        format!("validate {} {MODEL} {flags}", self.0.path("runs"))
    }

    fn gate(&self, flags: &str) -> String {
        self.validate(&format!("--baseline {} {flags}", self.baseline()))
    }
}

/// Each failed check of a call that must exit with 1, as `run/band`.
fn failures(line: &str) -> Vec<String> {
    let result: serde_json::Value =
        serde_json::from_str(&run(&format!("{line} --format json"), 1).0).unwrap();
    let checks = result["checks"].as_array().unwrap().iter();
    let failed = checks.filter(|check| check["verdict"] == "failed");
    let names = failed.map(|check| ["run", "band"].map(|key| check[key].as_str().unwrap_or("")));
    names.map(|parts| parts.join("/")).collect()
}

#[test]
fn limits_hold_each_run_in_each_band() {
    let project = Project::new();
    run(&project.validate("--max-rmspe 20"), 0);
    run(&project.validate("--max-rmspe small=21%,large=11"), 0);
    let failed = |limits| failures(&project.validate(&format!("--max-rmspe {limits}")));
    assert_eq!(failed("15"), ["a.log/small", "b.log/small"]);
    assert_eq!(failed("25,large=9"), ["a.log/large"]);
    // a.log has the root of (400 + 100) / 2, which is 15.8.
    assert_eq!(failed("all=16"), ["b.log/all"]);
    assert_refused(&project.validate("--max-rmspe lrage=5"), &["did you mean `large`"]);
    assert_refused(&project.validate("--max-rmspe nan"), &["not a percentage"]);
    assert_refused(&project.validate("--max-rmspe 5,6"), &["two limits"]);
}

#[test]
fn a_limit_on_a_band_without_rows_is_never_silent() {
    let project = Project::new();
    assert_eq!(failures(&project.validate("--max-rmspe mid=50")), ["/mid"]);
    let warnings = run(&project.validate("--max-rmspe 50"), 0).1;
    assert!(warnings.contains("no rows in the mid band"), "{warnings}");
    assert!(warnings.contains("b.log: no rows in the large band"), "{warnings}");
}

#[test]
fn a_worse_parameter_fails_the_datasets_against_their_baseline() {
    let scratch = Scratch::new();
    let gate = format!("validate datasets/ --model classic --baseline {}", scratch.path("b.toml"));
    run(&format!("{gate} --update-baseline"), 0);
    run(&format!("{gate} --tolerance 0"), 0);
    assert!(failures(&format!("{gate} --param network.utilisation=0.2")).len() > 20);
}

#[test]
fn a_regression_is_named_in_every_format_until_it_is_accepted() {
    let project = Project::with_baseline();
    // 1000 MB now take 10 + 10000 / 0.9 µs, an error of +22.2%. The small band improves.
    let worse = |flags| project.gate(&format!("--param domain.utilisation=0.9 {flags}"));
    assert_eq!(failures(&worse("")), ["a.log/large"]);
    for format in ["table", "markdown", "junit"] {
        let (report, messages) = run(&format!("{} --format {format}", worse("")), 1);
        assert!(report.contains("22.21% against a baseline of 10.00%"), "{report}");
        assert!(messages.contains("a.log (large)"), "{messages}");
        assert!(messages.contains("better than the baseline"), "{messages}");
    }
    assert_eq!(run(&worse("--format junit"), 1).0.matches("<failure").count(), 1);
    run(&worse("--tolerance 12.2"), 1);
    run(&worse("--tolerance 12.21"), 0);
    assert!(run(&worse("--update-baseline"), 0).0.contains("Accepted into the baseline"));
    run(&worse(""), 0);
}

#[test]
fn a_baseline_reads_plainly_and_holds_from_any_folder() {
    let project = Project::with_baseline();
    let text = fs::read_to_string(project.baseline()).unwrap();
    assert!(text.contains("model = \"classic\"\nmodel_revision = "), "{text}");
    assert!(text.contains("rmspe_percent = { small = 20.00, large = 10.00 }"), "{text}");
    fs::rename(project.0.path("runs"), project.0.path("moved")).unwrap();
    for paths in [".", "../moved/", "b.log ./a.log --cluster ours.toml"] {
        collcost(&format!("validate {paths} {MODEL} --baseline baseline.toml"))
            .current_dir(project.0.path("moved"))
            .assert()
            .success()
            .stderr("");
    }
}

#[test]
fn logs_of_one_name_are_told_apart_by_their_folders() {
    let project = Project::new();
    let (old, new) = (project.log("old/x.log", &ROWS), project.log("new/x.log", &ROWS));
    let runs = &json(&format!("validate {old} {new}"))["runs"];
    assert_eq!([&runs[0]["name"], &runs[1]["name"]], ["old/x.log", "new/x.log"]);
}

#[test]
fn a_run_missing_from_either_side_is_reported() {
    let project = Project::with_baseline();
    project.log("c.log", &ROWS);
    assert!(run(&project.gate(""), 0).1.contains("c.log: not in the baseline"));
    fs::remove_file(project.0.path("runs/b.log")).unwrap();
    assert_eq!(failures(&project.gate("")), ["b.log/"]);
}

#[test]
fn an_empty_set_neither_passes_nor_replaces_the_baseline() {
    let project = Project::with_baseline();
    let before = fs::read(project.baseline()).unwrap();
    for name in ["runs/a.log", "runs/b.log"] {
        fs::remove_file(project.0.path(name)).unwrap();
    }
    for flags in ["", "--update-baseline"] {
        collcost(&project.gate(flags)).assert().failure();
    }
    assert_eq!(fs::read(project.baseline()).unwrap(), before);
}

#[test]
fn changed_rows_bands_and_models_are_noticed() {
    let project = Project::with_baseline();
    assert_refused(&project.gate("--bands 1G"), &["1MiB,64MiB", "--update-baseline"]);
    run(&project.gate("--bands 1G --update-baseline"), 0);
    assert_eq!(json(&project.gate(""))["bands"][1]["from_bytes"], 1 << 30);

    project.edit_baseline(|text| text.replace("model_revision = ", "model_revision = 90"));
    assert!(run(&project.gate(""), 0).1.contains("made with the classic model (revision 90"));

    // Both edits lower the error.
    project.log("a.log", &ROWS[1..]);
    project.log("b.log", &[(1_000_000, 20.0)]);
    assert_eq!(failures(&project.gate("")), ["a.log/", "b.log/"]);
}

#[test]
fn a_damaged_baseline_never_passes() {
    for (right, wrong, words) in [
        ("large = 10.00", "large = nan", ["baseline.toml:13", "not a percentage"]),
        ("large = 10.00", "larg = 10.00", ["baseline.toml:13", "did you mean `large`"]),
        ("run_count = 2", "run_count = 3", ["baseline.toml:8", "lists 2"]),
        ("format_version = 1", "format_version = 2", ["format_version is 2", "upgrade"]),
    ] {
        let project = Project::with_baseline();
        project.edit_baseline(|text| text.replace(right, wrong));
        assert_refused(&project.gate(""), &words);
    }
    let project = Project::with_baseline();
    project.edit_baseline(|text| text.replace(", large = 10.00", ""));
    assert_eq!(failures(&project.gate("")), ["a.log/"]);
}

#[test]
fn an_update_replaces_nothing_but_a_baseline() {
    let project = Project::new();
    assert_refused(&project.gate(""), &["no baseline", "--update-baseline"]);
    assert_refused(&project.validate("--update-baseline"), &["--baseline"]);
    let other = project.0.write("other.toml", "nodes = 1\n");
    let line = project.validate(&format!("--baseline {other} --update-baseline"));
    assert_refused(&line, &["not a baseline"]);
    assert_eq!(fs::read_to_string(other).unwrap(), "nodes = 1\n");
}

#[test]
fn a_log_that_cannot_be_checked_fails_a_limit() {
    let project = Project::new();
    run(&project.validate("--max-rmspe 25"), 0);
    let whole = made_up_log("all_reduce", "NVIDIA H100 80GB HBM3", 1, 2, &[]);
    let header = whole.split("# Out of bounds").next().unwrap();
    project.0.write("runs/crashed.log", header);
    run(&project.validate(""), 0);
    assert!(run(&project.validate("--max-rmspe 25"), 1).1.contains("crashed.log"));
    run(&project.validate("--max-rmspe 25 --run a.log,b.log"), 0);
}

#[test]
fn no_input_is_passed_over_in_silence() {
    let project = Project::with_baseline();
    assert_refused(&project.validate(&project.baseline()), &["baseline.toml", "--baseline"]);
    project.0.write("runs/set.toml", fs::read("tests/fixtures/formats/dataset-v1.toml").unwrap());
    assert_refused(&project.validate(""), &["datasets, and also logs"]);
}

#[test]
fn a_report_says_which_parameters_were_tested() {
    let page = run(&Project::new().validate("--format markdown"), 0).0;
    assert!(page.contains("Parameters are overridden: domain.alpha=5us"), "{page}");
}

#[test]
fn a_saved_prediction_is_no_run_and_an_unselected_run_is_still_an_input() {
    let project = Project::new();
    for name in ["forecast.md", "forecast.csv"] {
        let saved = project.0.path(&format!("runs/{name}"));
        run(&format!("predict --node dgx-h100 --report {saved}"), 0);
    }
    let flags = "--collective all_reduce --ranks 2";
    assert_eq!(json(&project.validate(flags))["runs"].as_array().unwrap().len(), 2);
    let sheet = project.0.write("runs/c.csv", "size (B),time (us)\n1024,20\n2048,21\n");
    let line = project.validate(&format!("{flags} --run a.log --report {sheet}"));
    assert_refused(&line, &["overwrite"]);
}
