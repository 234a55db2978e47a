//! Turns the built-in TOML into JSON, which every start of the program reads far faster.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

const CATALOG: [&str; 6] = ["gpus", "links", "nics", "switches", "presets", "reads"];

fn main() -> Result<(), Box<dyn Error>> {
    // `include_dir!` cannot notice a dataset that is added or removed.
    println!("cargo::rerun-if-changed=datasets/runs");
    convert(&CATALOG.map(|name| format!("models/catalog/{name}.toml")), "catalog.json")?;
    convert(&["models/defaults.toml".into()], "defaults.json")
}

fn convert(sources: &[String], target: &str) -> Result<(), Box<dyn Error>> {
    let mut tables = toml::Table::new();
    for source in sources {
        println!("cargo::rerun-if-changed={source}");
        let table = fs::read_to_string(source)?.parse::<toml::Table>();
        tables.extend(table.map_err(|error| format!("{source}: {error}"))?);
    }
    let target = PathBuf::from(env::var("OUT_DIR")?).join(target);
    Ok(fs::write(target, serde_json::to_string(&tables)?)?)
}
