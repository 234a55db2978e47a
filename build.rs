//! Rebuilds when a dataset is added or removed, which `include_dir!` cannot notice.

fn main() {
    println!("cargo::rerun-if-changed=datasets/runs");
}
