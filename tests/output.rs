//! The output flags, through a real command.

mod common;

use std::fs;

use common::{Scratch, assert_refused, json, run};

const VALIDATE: &str = "validate --model classic";

#[test]
fn reports_are_copies_of_what_is_printed() {
    let scratch = Scratch::new();
    let formats = ["md", "csv", "json"];
    let flags = formats.map(|format| format!("--report {}", scratch.path(&format!("r.{format}"))));
    run(&format!("{VALIDATE} {}", flags.join(" ")), 0);
    for format in formats {
        let written = fs::read_to_string(scratch.path(&format!("r.{format}"))).unwrap();
        assert_eq!(written, run(&format!("{VALIDATE} --format {format}"), 0).0);
    }
}

#[test]
fn csv_holds_the_json_values_unrounded() {
    let table = run(&format!("{VALIDATE} --format csv"), 0).0;
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let column = reader.headers().unwrap().iter().position(|key| key == "rmspe_percent").unwrap();
    let cell: serde_json::Value =
        reader.records().next().unwrap().unwrap()[column].parse().unwrap();
    assert_eq!(cell, json(VALIDATE)["runs"][0]["errors"][0]["rmspe_percent"]);
}

#[test]
fn the_page_stands_alone_and_names_its_command() {
    let page = run(&format!("{VALIDATE} --format html"), 0).0;
    assert!(page.contains("<svg") && page.contains(&format!("collcost {VALIDATE} --format html")));
    for fetcher in ["<script", "<link", "src=", "href=", "url("] {
        assert!(!page.contains(fetcher), "{fetcher}");
    }
}

#[test]
fn the_extension_chooses_the_kind_of_image() {
    let scratch = Scratch::new();
    for (name, signature) in [("p.svg", &b"<svg"[..]), ("p.PNG", b"\x89PNG")] {
        run(&format!("{VALIDATE} --plot {}", scratch.path(name)), 0);
        assert!(fs::read(scratch.path(name)).unwrap().starts_with(signature));
    }
    assert_refused(&format!("{VALIDATE} --plot {}", scratch.path("p.jpg")), &[".svg, .png"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_collcost"));
    let status = command.args(VALIDATE.split(' ')).stdout(writer).status().unwrap();
    assert_eq!(status.code(), Some(0));
}

#[test]
fn junit_is_refused_before_any_input_is_read() {
    for command in ["inspect", "step", "sweep --workload"] {
        common::assert_refused(&format!("{command} absent --format junit"), &["no checks"]);
    }
}
