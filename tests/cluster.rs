//! Cluster files and flags, seen through `fabric`, which repeats what it understood.

mod common;

use common::{Scratch, assert_refused, collcost, json, run};

#[test]
fn every_example_resolves() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/models/clusters");
    let files: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
    assert!(!files.is_empty());
    for file in files {
        let mut command = collcost("fabric --set nics=4 --set nic=ndr --cluster");
        command.arg(file).assert().success();
    }
}

#[test]
fn usual_spellings_read_like_the_clean_file() {
    let scratch = Scratch::new();
    let clean = "nodes = 40\n[node]\ngpu = \"h100-sxm\"\nnics = 8\nnic_rate = \"400Gb/s\"\n\
                 [network]\nkind = \"ib\"\noversubscription = 3\n";
    let loose = "\u{feff}Nodes='40'\r[Node]\r\nGPU\u{a0}= ' H100 SXM '\r\nNICs=8.0\r\nnic-rate='400G'\r\n\
                 [network]\r\nkind='InfiniBand'\r\noversubscription='3 : 1'";
    let [clean, loose] = [("clean.toml", clean), ("loose.toml", loose)]
        .map(|(name, text)| run(&format!("fabric --cluster {}", scratch.write(name, text)), 0).0);
    assert!(clean.contains("8 × 400 Gb/s = 400 GB/s per node"), "{clean}");
    assert_eq!(clean, loose);
}

#[test]
fn flags_override_the_file() {
    let file = "fabric --cluster models/clusters/h100-1024-roce.toml";
    let design =
        &json(&format!("{file} --nodes 64 --set node.nics=2 --set nic=roce-200"))["design"];
    assert_eq!((&design["endpoints"], &design["port_gb_s"]), (&128.into(), &25.0.into()));
}

#[test]
fn own_hardware_needs_no_rebuild() {
    let shown = run("fabric --cluster models/clusters/own-hardware.toml", 0).0;
    assert!(shown.contains("1800 GB/s per GPU") && shown.contains("8 × 1600 Gb/s"), "{shown}");
}

#[test]
fn bad_input_names_its_place() {
    let scratch = Scratch::new();
    let file =
        scratch.write("c.toml", "nodes = 2\n[node]\npreset = 'dgx-h100'\nnic_rate = '400gb/s'");
    assert_refused(&format!("fabric --cluster {file}"), &["c.toml:4: node.nic_rate", "ambiguous"]);
    assert_refused("fabric --node dgx-h100 --nodes -1", &["nodes: `-1`"]);
    assert_refused("fabric --node dgx-h100 --nodes 3000000", &["16777216"]);
    assert_refused("fabric --node dgx-h100 --set node.nisc=4", &["--set", "`node.nics`"]);
    assert_refused("fabric --set gpu=h100 --nodes 2", &["node.nics, node.nic_rate, network.kind"]);
}
