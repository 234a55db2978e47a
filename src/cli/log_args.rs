//! The flags of every command that reads logs.

use crate::measure::log::{Benchmark, DecimalMark, ReadOptions, Selector, SizeUnit, TimeUnit};

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Reading logs")]
pub(super) struct LogArgs {
    /// Use only these runs, as `inspect` lists them: a number, a range (2-5) or a name ('*node07*')
    #[arg(long = "run", value_name = "RUN", value_delimiter = ',')]
    runs: Vec<Selector>,

    /// Use only runs of this collective; also settles a log that does not name its own
    #[arg(long, value_name = "NAME")]
    collective: Option<Benchmark>,

    /// The number of GPUs in the job, for a log that does not tell
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    ranks: Option<u32>,

    /// The unit of a spreadsheet's times, where it gives none: ns, us, ms or s
    #[arg(long, value_name = "UNIT")]
    time_unit: Option<TimeUnit>,

    /// The unit of a spreadsheet's sizes, where it gives none [default: B]
    #[arg(long, value_name = "UNIT")]
    size_unit: Option<SizeUnit>,

    /// Read a spreadsheet's KB, MB and GB as KiB, MiB and GiB
    #[arg(long)]
    binary_sizes: bool,

    /// Whether a spreadsheet's 1,234 and 1.234 have a decimal `comma` or a decimal `point`
    #[arg(long, value_name = "MARK")]
    decimal_mark: Option<DecimalMark>,

    /// The title of the column of times, in a spreadsheet that has several
    #[arg(long, value_name = "TITLE")]
    time_column: Option<String>,
}

impl LogArgs {
    /// A command may then set `nodes`, for logs that list no hosts.
    pub(super) fn options(&self) -> ReadOptions {
        ReadOptions {
            runs: self.runs.clone(),
            collective: self.collective,
            ranks: self.ranks,
            nodes: None,
            time_unit: self.time_unit,
            size_unit: self.size_unit,
            binary_sizes: self.binary_sizes,
            decimal_mark: self.decimal_mark,
            time_column: self.time_column.clone(),
        }
    }
}
