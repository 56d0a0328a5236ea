//! The options that `cc`, `compile`, `run` and `explain` share, and the messages that they ask for.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use polygpu::ir::RemarkKind;
use polygpu::{ARCHITECTURES, Arch, ContractionTile, Error, Messages, Options, PASS_NAMES};
use regex_lite::Regex;

/// How to tell them from the host compiler's flags.
pub const SHARED_FLAGS: &str =
    "--offload-arch* -Rpass=* -Rpass-missed=* --remarks-json* --disable-pass* --print-after* --tile* --verify";

#[derive(clap::Args, Debug)]
pub struct SharedOptions {
    /// A GPU to compile for: sm_70, sm_90, gfx942, ..., or native. Repeatable. The default runs on sm_70 and later
    #[arg(long, value_name = "ARCH", value_parser = parse_architectures)]
    #[arg(default_values = default_architectures(), hide_default_value = true)]
    offload_arch: Vec<Architectures>,
    /// -Rpass=RE and -Rpass-missed=RE: report what the passes whose names match did, and what they could not do
    #[arg(short = 'R', value_name = "pass[-missed]=RE", value_parser = parse_remark_filter)]
    remarks: Vec<(RemarkKind, Regex)>,
    /// Add all remarks to FILE, one JSON object a line. The commands of a build may share one file
    #[arg(long, value_name = "FILE", require_equals = true, overrides_with = "remarks_json")]
    remarks_json: Option<PathBuf>,
    /// Skip an optional pass. Repeatable
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = PossibleValuesParser::new(PASS_NAMES))]
    disable_pass: Vec<String>,
    /// Print the IR on stderr after a pass. Repeatable
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = PossibleValuesParser::new(PASS_NAMES))]
    #[arg(hide_possible_values = true)]
    print_after: Vec<String>,
    /// The tile of a contraction: a block computes M x N results, K steps at a time, and a thread R x S of them
    #[arg(long, value_name = "MxNxK/RxS", value_parser = parse_tile, overrides_with = "tile")]
    tile: Option<ContractionTile>,
    /// Run each automatic region on the device and on the host, and stop at the first element that differs
    #[arg(long, overrides_with = "verify")]
    verify: bool,
}

/// What one `--offload-arch` stands for.
#[derive(Clone, Debug)]
struct Architectures(Vec<&'static Arch>);

impl SharedOptions {
    pub fn pipeline(&self) -> Options {
        let mut archs: Vec<&Arch> = self.offload_arch.iter().flat_map(|archs| archs.0.clone()).collect();
        archs.sort_by_key(|arch| (arch.family, arch.compute_capability, arch.name));
        archs.dedup();
        let (disabled_passes, print_after) = (self.disable_pass.clone(), self.print_after.clone());
        Options { archs, disabled_passes, print_after, tile: self.tile, verify: self.verify }
    }

    pub fn print(&self, messages: &Messages) {
        let remarks = messages.remarks.iter().filter(|remark| {
            self.remarks.iter().any(|(kind, pattern)| *kind == remark.kind && pattern.is_match(remark.pass))
        });
        let lines = messages.rendered_warnings().chain(remarks.map(|remark| remark.render(&messages.files)));
        let lines: String = lines.map(|line| line + "\n").collect();
        // Nobody is left to tell if stderr is closed.
        let _ = write!(std::io::stderr(), "{}{}{lines}", messages.from_host_compiler, messages.printed);
    }

    /// Prints the messages that are asked for, and saves the remarks.
    pub fn report(&self, messages: &Messages) -> Result<(), Error> {
        self.print(messages);
        let Some(path) = &self.remarks_json else { return Ok(()) };
        // One write in append mode, so that the lines of parallel commands do not mix.
        let file = File::options().create(true).append(true).open(path);
        let written = file.and_then(|mut file| file.write_all(messages.remarks_as_json_lines().as_bytes()));
        written.map_err(Error::io("write", path))
    }
}

/// Clap takes only static texts.
fn default_architectures() -> Option<&'static str> {
    std::env::var("POLYGPU_OFFLOAD_ARCH").ok().filter(|names| !names.is_empty()).map(|names| &*names.leak())
}

fn parse_architectures(names: &str) -> Result<Architectures, String> {
    let mut archs = Vec::new();
    for name in names.split(',') {
        // Our code objects suit every setting of the features that may follow a name, as in `gfx90a:xnack-`.
        match Arch::named(name.split(':').next().filter(|bare| bare.starts_with("gfx")).unwrap_or(name)) {
            Some(arch) => archs.push(arch),
            None if name == "native" => archs.extend(installed_architectures()?),
            None => {
                let known: Vec<&str> = ARCHITECTURES.iter().map(|arch| arch.name).collect();
                return Err(format!("unknown architecture; choose from {} and native", known.join(", ")));
            }
        }
    }
    Ok(Architectures(archs))
}

fn installed_architectures() -> Result<Vec<&'static Arch>, String> {
    let vendors = polygpu_runtime::inventory().map(Result::flatten);
    let gpus = || vendors.iter().flatten().flatten();
    let archs: Vec<&Arch> = gpus().filter_map(|gpu| gpu.arch).collect();
    let found: Vec<&str> = gpus().map(|gpu| &*gpu.model).collect();
    let causes: Vec<&str> = vendors.iter().filter_map(|vendor| Some(&**vendor.as_ref().err()?)).collect();
    let advice = "name an architecture, such as sm_90 or gfx942";
    match (archs.is_empty(), found.is_empty()) {
        (false, _) => Ok(archs),
        (true, true) => Err(format!("no GPU found: {}; {advice}", causes.join(", and "))),
        (true, false) => Err(format!("polygpu has no code for this machine's {}; {advice}", found.join(" and "))),
    }
}

fn parse_remark_filter(text: &str) -> Result<(RemarkKind, Regex), String> {
    let (kind, pattern) = match text.split_once('=') {
        Some(("pass", pattern)) => (RemarkKind::Done, pattern),
        Some(("pass-missed", pattern)) => (RemarkKind::Missed, pattern),
        _ => return Err("expected -Rpass=RE or -Rpass-missed=RE".to_owned()),
    };
    Ok((kind, Regex::new(pattern).map_err(|error| format!("bad regular expression: {error}"))?))
}

fn parse_tile(text: &str) -> Result<ContractionTile, String> {
    let sizes = |text: &str| -> Option<Vec<u32>> {
        text.split('x').map(|size| size.parse().ok().filter(|size| (1..=1024).contains(size))).collect()
    };
    let (block, thread) = text.split_once('/').unwrap_or_default();
    let (Some(&[m, n, depth]), Some(&[r, s])) = (sizes(block).as_deref(), sizes(thread).as_deref()) else {
        return Err("expected sizes from 1 to 1024, as in 128x64x16/8x4".to_owned());
    };
    if m % r != 0 || n % s != 0 {
        return Err("a thread's sizes must divide the block's".to_owned());
    }
    match (m / r) * (n / s) {
        _ if r * s > 128 => Err(format!("that makes {} results for a thread, and 128 is the most", r * s)),
        threads @ 1025.. => Err(format!("that makes {threads} threads in a block, and 1024 is the most")),
        _ => Ok(ContractionTile { block: [m, n], depth, thread: [r, s] }),
    }
}
