//! Sizes and times as spreadsheets save them. All numbers are made up.

mod common;

use common::{Scratch, assert_refused, json, run};
use serde_json::{Value, json};

const JOB: &str = "--collective all_reduce --ranks 8";

fn inspect(contents: impl AsRef<[u8]>, flags: &str) -> Value {
    let scratch = Scratch::new();
    json(&format!("inspect {} {flags}", scratch.write("a.csv", contents)))
}

fn points(run: &Value) -> Value {
    let points = run["points"].as_array().unwrap().iter();
    points.map(|point| json!([point["size_bytes"], point["time_us"]])).collect()
}

#[test]
fn every_habit_gives_the_same_rows() {
    let habits: &[(&[u8], &str)] = &[
        (b"size_bytes,time_us\n1024,12.5\n1048576,1250.5\n", ""),
        (b"sep=;\r\nOur results;\r\n;\r\nSize (B);Time (\xb5s)\r\n1.024;12,5\r\n;\r\n1.048.576;1.250,5\r\n", ""),
        (b"Time [ms]\tMessage size\n0.0125\t1 KiB\n1.2505\t1M", ""),
        (b"\xef\xbb\xbfsize,time,note\n\"1,024\",12.5 us,\"a, b\"\n\"1,048,576\",1.2505ms,\n", ""),
        (b",\"Size\n(KiB)\",\"Time\n(us)\"\n,1,12.5\n,1 024,1250.5\n", ""),
        (b"| **Size** | **Latency** |\n|---:|---|\n| (B) | (us) |\n| 1024 | 12.5 |\n| 1048576 | 1250.5 |\n", ""),
        (b"Size (B)   Time (us)\n1024   12.5\n1 MiB   1250.5\n", ""),
        (b"size,time,algbw\n1 KB,12.5,0.08\n1 MB,1250.5,0.8385\n", ""),
        (b"size (KB),time (us)\n1,12.5\n1024,1250.5\n", "--binary-sizes"),
        (b"size;time (us);note\n1024;12,5;time, size 2\n1048576;1250,5;\n", ""),
        (b"1;12,5\n1024;1250,5\n", "--time-unit us --size-unit KiB"),
        (b"size,old us,new us\n1024,1,12.5\n1048576,2,1250.5\n", "--time-column 'new us'"),
    ];
    for (contents, flags) in habits {
        let read = inspect(contents, &format!("{JOB} {flags}"));
        let shown = String::from_utf8_lossy(contents);
        assert_eq!(points(&read["runs"][0]), json!([[1024, 12.5], [1_048_576, 1250.5]]), "{shown}");
        assert_eq!(read["notices"], json!([]), "{shown}");
    }
}

#[test]
fn what_is_ambiguous_names_its_flag() {
    let scratch = Scratch::new();
    for (contents, flags, words) in [
        ("size,busbw\n1024,12.5\n", "", &["--collective", "--ranks"][..]),
        ("size,time\n1024,12.5\n", JOB, &["--time-unit"]),
        ("size;time (us)\n1024;1,250\n", JOB, &["a.csv:2", "1,250", "--decimal-mark"]),
        ("size,time (us)\n0.5,12.5\n", JOB, &["--size-unit"]),
        ("size,old us,new us\n1024,1,2\n", JOB, &["--time-column"]),
    ] {
        assert_refused(&format!("inspect {} {flags}", scratch.write("a.csv", contents)), words);
    }
    let read = inspect("size;time (us)\n1024;1,250\n", &format!("{JOB} --decimal-mark comma"));
    assert_eq!(points(&read["runs"][0]), json!([[1024, 1.25]]));
}

#[test]
fn bad_rows_are_reported_by_line() {
    let read =
        inspect("size,time_us\n1024,12.5\n2048,#N/A\n4096,-3\n8192,12,5\nTotal,99\n16384,0\n", JOB);
    assert_eq!(points(&read["runs"][0]), json!([[1024, 12.5]]));
    let lines: Vec<&Value> =
        read["notices"].as_array().unwrap().iter().map(|it| &it["line"]).collect();
    assert_eq!(lines, [3, 4, 5, 6, 7]);
}

#[test]
fn columns_split_a_sheet_into_runs() {
    let read = inspect(
        "collective,gpus,size,time_us\nAllReduce,8,1024,10\n,,2048,11\nAllGather,16,1024,12\n",
        "",
    );
    assert_eq!(points(&read["runs"][0]), json!([[1024, 10.0], [2048, 11.0]]));
    assert_eq!(
        (&read["runs"][1]["collective"], &read["runs"][1]["ranks"]),
        (&json!("all_gather"), &json!(16))
    );
}

#[test]
fn busbw_gives_the_ranks_or_the_time() {
    // 1 GB in 10 ms is 100 GB/s, and 2 × 15 / 16 of that is 187.5.
    let run = &inspect("bytes,time,busbw\n1000000000,10.000 ms,187.50\n", "")["runs"][0];
    assert_eq!((&run["collective"], &run["ranks"]), (&json!("all_reduce"), &json!(16)));
    let read = inspect("bytes,busbw (Gb/s)\n1000000000,1400\n", JOB);
    approx::assert_relative_eq!(
        points(&read["runs"][0])[0][1].as_f64().unwrap(),
        10_000.0,
        max_relative = 1e-9
    );
}

#[test]
fn a_bare_table_is_shown_with_what_it_lacks() {
    let scratch = Scratch::new();
    let file = scratch.write("a.csv", "size,time (us)\n1024,12.5\n");
    let read = &json(&format!("inspect {file}"))["runs"][0];
    assert_eq!(
        json!([read["collective"], read["ranks"], points(read)]),
        json!([null, null, [[1024, 12.5]]])
    );
    let (table, warnings) = run(&format!("inspect {file}"), 0);
    assert!(
        table.contains("12.5") && warnings.contains("--collective") && warnings.contains("--ranks")
    );
    let read = &json(&format!("inspect {file} --collective reduce"))["runs"][0];
    assert_eq!(json!([read["collective"], read["ranks"]]), json!(["reduce", null]));
}

#[test]
fn a_cluster_whose_nodes_were_given_settles_the_ranks() {
    let scratch = Scratch::new();
    let validate = |table: &str, flags: &str| {
        let file = scratch.write("a.csv", table);
        format!("validate {file} --node dgx-h100 --collective all_reduce {flags}")
    };
    let ranks = |table, flags| json(&validate(table, flags))["runs"][0]["ranks"].clone();
    let bare = "size,time (us)\n1024,12.5\n";
    assert_eq!(ranks(bare, "--nodes 4"), 32);
    assert_eq!(ranks(bare, "--nodes 4 --gpus-per-node 2"), 8);
    assert_eq!(ranks(bare, "--nodes 4 --ranks 16"), 16);
    assert_eq!(ranks("nodes,size,time (us)\n3,1024,12.5\n", "--nodes 4"), 24);
    assert!(run(&validate(bare, "--nodes 4"), 0).1.contains("4 nodes of 8 GPUs"));
    assert_refused(&validate(bare, ""), &["--ranks"]);
}

#[test]
fn a_rate_in_lower_case_keeps_its_prefix_and_is_doubted() {
    // On 8 ranks, 1 GB in 10 ms is a busbw of 175 GB/s.
    for (title, rate, doubts) in
        [("busbw_mb_s", 175_000, 0), ("busbw (mb/s)", 175_000, 1), ("busbw_gbps", 175, 1)]
    {
        let read = inspect(format!("bytes,{title}\n1000000000,{rate}\n"), JOB);
        let time = points(&read["runs"][0])[0][1].as_f64().unwrap();
        approx::assert_relative_eq!(time, 10_000.0, max_relative = 1e-9);
        assert_eq!(read["notices"].as_array().unwrap().len(), doubts, "{title}");
    }
}

#[test]
fn whole_numbers_may_have_decimals_as_pandas_writes_them() {
    let table = "collective,gpus,inplace,size,time_us\n\
                 AllReduce,8.0,0.0,1024.0,10.5\nAllReduce,8.0,1.0,1024.0,11.5\n";
    let run = &inspect(table, "")["runs"][0];
    assert_eq!(json!([run["ranks"], points(run)]), json!([8, [[1024, 10.5]]]));
    assert_eq!(run["points"][0]["in_place_time_us"], 11.5);
}
