//! `calibrate --model classic`: published fits, made-up runs with known parameters, and the file.

mod common;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use common::{Scratch, assert_refused, json, made_up_log, run};
use proptest::prelude::*;
use serde_json::Value;

const CALIBRATE: &str = "calibrate --model classic";
const H100: &str = "NVIDIA H100 80GB HBM3";

fn parameter(report: &Value, name: &str) -> f64 {
    let parameters = report["parameters"].as_array().unwrap();
    parameters.iter().find(|it| it["name"] == name).unwrap()["value"].as_f64().unwrap()
}

fn rmspe(report: &Value, errors: &str) -> f64 {
    report[errors].as_array().unwrap().last().unwrap()["rmspe_percent"].as_f64().unwrap()
}

fn assert_holds(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "`{word}` is not in: {text}");
    }
}

#[test]
fn the_nvl72_fit_matches_the_published_one() {
    for ranges in ["--range overhead=0..0", ""] {
        let report =
            json(&format!("{CALIBRATE} gb200-18n72g-mnnvl-coreweave --algo ring {ranges}"));
        assert_abs_diff_eq!(parameter(&report, "domain.utilisation"), 0.962, epsilon = 0.0005);
        assert_abs_diff_eq!(parameter(&report, "domain.link_latency"), 2.13, epsilon = 0.005);
        assert_abs_diff_eq!(
            report["runs"][0]["latency_us"].as_f64().unwrap(),
            606.0,
            epsilon = 0.5
        );
        assert_abs_diff_eq!(rmspe(&report, "errors_fitted"), 1.8, epsilon = 0.05);
    }
}

#[test]
fn the_two_node_fits_end_on_an_impossible_nic_and_cannot_part_the_latencies() {
    let study = "--range domain.utilisation=0.85..0.98 --range overhead=0..20us";
    for (id, published) in [("h100-2n16g-ib-nebius-skypilot", 5.1), ("h100-2n16g-roce-oracle", 4.9)]
    {
        let line = format!("{CALIBRATE} {id} --algo hierarchical");
        assert_abs_diff_eq!(
            rmspe(&json(&format!("{line} {study}")), "errors_fitted"),
            published,
            epsilon = 0.05
        );
        assert_holds(&run(&format!("{line} {study}"), 0).1, &["stop at a busbw of 290 GB/s"]);
        let lessons = [
            "network.beta ended on its upper bound",
            "exceeds the physical rate",
            "(8×)",
            "overhead, domain.alpha and network.alpha cannot be told apart",
            "a run on one node, and one on half of its GPUs",
        ];
        assert_holds(&run(&line, 0).1, &lessons);
        assert_holds(&run(&format!("{line} {study}"), 0).1, &lessons);
    }
}

/// Invented parameters for nodes of H100s with a 50 GB/s NIC each. Times are in µs.
#[derive(Debug, Clone, Copy)]
struct Truth {
    overhead: f64,
    alphas: [f64; 2],
    utilisations: [f64; 2],
}

const TRUTH: Truth = Truth { overhead: 12.0, alphas: [1.5, 6.0], utilisations: [0.8, 0.7] };

impl Truth {
    fn hierarchical(self, nodes: u32, gpus: u32, size: u64) -> f64 {
        let ring = |members: u32, bytes: f64, side: usize| {
            let rate = [450e3, 50e3][side] * self.utilisations[side];
            2.0 * f64::from(members - 1) * (self.alphas[side] + bytes / f64::from(members) / rate)
        };
        self.overhead + ring(gpus, size as f64, 0) + ring(nodes, size as f64 / f64::from(gpus), 1)
    }

    fn log(self, scratch: &Scratch, name: &str, nodes: u32, gpus: u32) -> String {
        let row = |power: u32| (1 << power, self.hierarchical(nodes, gpus, 1 << power));
        let rows: Vec<_> = (10..=32).step_by(2).map(row).collect();
        scratch.write(name, made_up_log("all_reduce", H100, nodes, gpus, &rows))
    }

    /// The command that fits a log of two nodes, with the two that it is advised to add.
    fn command(self, scratch: &Scratch) -> String {
        let logs = [(2, 8), (1, 8), (1, 4)]
            .map(|(nodes, gpus)| self.log(scratch, &format!("{nodes}x{gpus}.log"), nodes, gpus));
        format!("{CALIBRATE} --node dgx-h100 --algo hierarchical {}", logs.join(" "))
    }

    fn saved(self, scratch: &Scratch) -> String {
        let file = scratch.path("fitted.toml");
        assert_eq!(run(&format!("{} -o {file}", self.command(scratch)), 0).1, "");
        file
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 6,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn known_parameters_are_recovered(
        overhead in 2.0..60.0,
        alphas in [0.3..8.0, 1.0..30.0],
        utilisations in [0.2..0.98, 0.2..0.98],
    ) {
        let report = json(&Truth { overhead, alphas, utilisations }.command(&Scratch::new()));
        for (name, truth) in [
            ("overhead", overhead),
            ("domain.alpha", alphas[0]),
            ("network.alpha", alphas[1]),
            ("domain.utilisation", utilisations[0]),
            ("network.utilisation", utilisations[1]),
        ] {
            // The logs round their times to 0.01 µs.
            assert_relative_eq!(parameter(&report, name), truth, max_relative = 0.01);
        }
        prop_assert!(rmspe(&report, "errors_held_out") < 0.05);
        prop_assert_eq!(report["warnings"].as_array().unwrap().len(), 0);
    }
}

#[test]
fn the_fit_is_the_same_on_any_number_of_threads() {
    let outputs = ["1", "3"].map(|threads| {
        let mut command = common::collcost(&format!(
            "{CALIBRATE} datasets/runs/coreweave-gb200.toml --format json"
        ));
        command.env("RAYON_NUM_THREADS", threads).assert().success().get_output().stdout.clone()
    });
    assert_eq!(outputs[0], outputs[1]);
}

fn predicted(flags: &str) -> f64 {
    json(&format!("predict --size 1GiB {flags}"))["points"][0]["time_us"].as_f64().unwrap()
}

#[test]
fn the_file_carries_over_to_other_shapes_and_nics_and_not_to_other_hardware() {
    let scratch = Scratch::new();
    let with = format!("--calibration {} --node dgx-h100 --nodes 16", TRUTH.saved(&scratch));
    assert_relative_eq!(predicted(&with), TRUTH.hierarchical(16, 8, 1 << 30), max_relative = 1e-3);
    let halved = Truth { utilisations: [0.8, 0.35], ..TRUTH }.hierarchical(16, 8, 1 << 30);
    for change in
        ["--set node.nic_rate=200G", "--set node.nics=4", "--param network.utilisation=0.35"]
    {
        assert_relative_eq!(predicted(&format!("{with} {change}")), halved, max_relative = 1e-3);
    }
    assert_holds(
        &run(&format!("predict {with} --set network.kind=roce"), 0).1,
        &["network level uses the defaults"],
    );
    assert_refused(
        &format!("predict {with} --set network.kind=roce --set node.gpu=b200"),
        &["fits no level"],
    );
    assert_refused(&format!("predict {with} --model nccl"), &["for the classic model, not nccl"]);
}

#[test]
fn a_file_from_another_revision_is_refitted_from_its_rows() {
    let scratch = Scratch::new();
    let text = std::fs::read_to_string(TRUTH.saved(&scratch)).unwrap();
    let foreign = text.replace("revision = 1", "revision = 0").replace("overhead =", "retired =");
    let with =
        format!("--calibration {} --node dgx-h100 --nodes 16", scratch.write("old.toml", foreign));
    assert_relative_eq!(predicted(&with), TRUTH.hierarchical(16, 8, 1 << 30), max_relative = 1e-3);
    assert_holds(&run(&format!("predict {with}"), 0).1, &["revision 0", "refitted from its rows"]);
    run(&format!("{CALIBRATE} {} -o {}", scratch.path("old.toml"), scratch.path("new.toml")), 0);
    assert_eq!(std::fs::read_to_string(scratch.path("new.toml")).unwrap(), text);
}

#[test]
fn a_damaged_file_is_refused_with_its_line() {
    let scratch = Scratch::new();
    let text = std::fs::read_to_string(TRUTH.saved(&scratch)).unwrap();
    for (right, wrong, cause) in [
        ("450 GB/s", "450", "has no unit"),
        ("overhead =", "overhed =", "did you mean `overhead`"),
        ("[1024,", "[-1024,", "all above zero"),
        ("collective =", "colective =", "unknown key"),
    ] {
        let line = 1 + text.lines().position(|line| line.contains(right)).unwrap();
        let file = scratch.write("bad.toml", text.replacen(right, wrong, 1));
        assert_refused(
            &format!("predict --node dgx-h100 --calibration {file}"),
            &[&format!("bad.toml:{line}:"), cause],
        );
    }
}

#[test]
fn doubts_about_a_fit_follow_it_into_predictions() {
    let file = Scratch::new();
    run(&format!("{CALIBRATE} h100-2n16g-roce-oracle -o {}", file.path("f.toml")), 0);
    let line = format!(
        "predict --node dgx-h100 --nodes 9 --set kind=roce --calibration {}",
        file.path("f.toml")
    );
    assert_holds(&run(&line, 0).1, &["in the calibration", "exceeds the physical rate"]);
}

#[test]
fn the_log_gives_the_gpu_and_the_advised_run_settles_the_latencies() {
    let scratch = Scratch::new();
    let line = format!("{CALIBRATE} --algo ring {}", TRUTH.log(&scratch, "8g.log", 1, 8));
    let (table, warnings) = run(&line, 0);
    assert_holds(&table, &["450 GB/s", "not accuracy", "No run used the network level"]);
    assert_holds(
        &warnings,
        &["overhead and domain.alpha cannot be told apart", "another number of GPUs"],
    );
    let settled = json(&format!("{line} {} --node dgx-h100", TRUTH.log(&scratch, "4g.log", 1, 4)));
    assert_eq!(settled["warnings"], Value::Array(Vec::new()));
    assert_relative_eq!(parameter(&settled, "overhead"), TRUTH.overhead, max_relative = 0.01);
}

#[test]
fn runs_that_contradict_each_other_are_named_and_not_averaged() {
    let scratch = Scratch::new();
    let slow = Truth { utilisations: [0.3, 0.7], ..TRUTH }.log(&scratch, "slow.log", 1, 8);
    let [fast, again] = ["fast.log", "again.log"].map(|name| TRUTH.log(&scratch, name, 1, 8));
    let line = format!("{CALIBRATE} --algo ring {slow} {fast} {again}");
    assert_holds(
        &run(&line, 0).1,
        &["fastest: fast.log and again.log", "Set aside: slow.log", "--run"],
    );
    assert_eq!(run(&line, 0).1.matches("contradict").count(), 1);
    assert_relative_eq!(parameter(&json(&line), "domain.utilisation"), 0.8, max_relative = 1e-3);
    assert_relative_eq!(
        parameter(&json(&format!("{line} --run 1")), "domain.utilisation"),
        0.3,
        max_relative = 1e-3
    );
}

#[test]
fn mistakes_are_refused_and_no_input_is_overwritten() {
    let scratch = Scratch::new();
    let log = TRUTH.log(&scratch, "2n.log", 2, 8);
    let before = std::fs::read(&log).unwrap();
    for (flags, words) in [
        (format!("-o {log}"), &["overwrite an input"][..]),
        ("--range overhead=9us..1us".into(), &["runs backwards"]),
        ("--range network.beta=50..400".into(), &["network.beta", "no unit"]),
        ("--range netwerk.beta=50G".into(), &["did you mean `network.beta`"]),
        ("--algo nvls".into(), &["has no nvls"]),
        ("gb200-18n72g-mnnvl-coreweave".into(), &["each kind of hardware"]),
        (scratch.write("empty.log", "hello\n"), &["empty.log", "no table"]),
    ] {
        assert_refused(&format!("{CALIBRATE} --node dgx-h100 {log} {flags}"), words);
    }
    assert_refused(&format!("{CALIBRATE} {log}"), &["node.nics"]);
    assert_eq!(std::fs::read(&log).unwrap(), before);
}
