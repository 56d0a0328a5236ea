//! `polygpu explain`: what becomes of each loop of one file.

use std::path::PathBuf;

use polygpu::Error;
use polygpu::host_compiler::{Arguments, Role, Step};

use super::compile::{refuse_to_overwrite, with_input};
use super::options::SharedOptions;
use super::output::write_to;

#[derive(clap::Args, Debug)]
pub struct Explain {
    /// A .c or .loop file. For C, give the flags of its build, such as -I, -D, -O and -fopenmp
    file: PathBuf,
    /// Write one web page, with schedule trees and pictures of the tiles
    #[arg(long, conflicts_with = "json")]
    html: bool,
    /// Write the loops, the regions and all remarks as JSON
    #[arg(long)]
    json: bool,
    /// Where to write it, instead of stdout
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    shared: SharedOptions,
}

impl Explain {
    pub fn run(&self, flags: &Arguments) -> Result<(), Error> {
        refuse_to_overwrite(&self.file, self.output.as_deref())?;
        // So that the flags can be pasted from a build's log.
        let mut flags = flags.clone();
        flags.0.retain(|flag| !matches!(flag.role, Role::Stop(Step::Object) | Role::Dependencies));
        let explanation = with_input(&self.file, &flags, |input| polygpu::explain(input, &self.shared.pipeline()))?;
        self.shared.report(&explanation.messages)?;
        let text = match self {
            Explain { html: true, .. } => explanation.html(),
            Explain { json: true, .. } => explanation.json(),
            _ => explanation.text(),
        };
        write_to(self.output.as_deref(), text.as_bytes())
    }
}
