//! `catalog`, against the vendors' figures.

mod common;

use common::{assert_refused, json, run};

#[test]
fn rates_are_totals_in_one_direction() {
    for (name, rate) in [
        ("'H100 SXM'", 450.0),
        ("a800", 200.0),
        ("b200", 900.0),
        ("mi300x", 448.0),
        ("'NVIDIA GeForce RTX 4090'", 31.5),
        ("dgx-h100", 400.0),
        ("aws-p4d", 50.0),
        ("XDR", 100.0),
    ] {
        assert_eq!(json(&format!("catalog {name}"))["entries"][0]["rate_gb_s"], rate, "{name}");
    }
}

#[test]
fn a_kind_is_listed_and_an_entry_shows_its_source() {
    let switches = json("catalog switches");
    let entries = switches["entries"].as_array().unwrap();
    assert!(entries.len() > 5 && entries.iter().all(|entry| entry["kind"] == "switches"));
    let shown = run("catalog h100-pcie", 0).0;
    assert!(shown.contains("nccl/issues/1161") && shown.contains("Unconfirmed"), "{shown}");
}

#[test]
fn an_unknown_name_gets_the_nearest() {
    assert_refused("catalog dgx-h10", &["did you mean `dgx-h100`"]);
}
