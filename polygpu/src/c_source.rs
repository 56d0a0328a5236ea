//! C input: the front end's search, joined to the pipeline and the host back end.

use polygpu_cfront::{Accepted, Candidate, Machine, Outcome, Refusal};
use polygpu_codegen::native::{self, Target};
use polygpu_ir::{Diagnostic, Loc};

use crate::guard::{catch_panic, with_large_stack};
use crate::host_compiler::Preprocessed;
use crate::pipeline::Region;
use crate::regions::Regions;
use crate::{Messages, Options, Stage};

/// A C source with its regions compiled.
pub struct Rewrite {
    /// Preprocessed C that calls the regions, for the host compiler; none when every loop stays on the host.
    pub text: Option<Vec<u8>>,
    pub messages: Messages,
}

/// Compiles the regions of a preprocessed source. It cannot fail: at worst, the loops stay on the host.
pub fn rewrite_c(source: &Preprocessed, options: &Options) -> Rewrite {
    with_large_stack(|| rewrite(source, &mut Regions::new(options, Stage::Object)))
}

impl Preprocessed {
    pub fn target(&self) -> Target {
        match self.dialect.machine {
            Machine::X86_64 => Target::X86_64,
            Machine::Aarch64 => Target::Aarch64,
        }
    }
}

pub(crate) fn rewrite(source: &Preprocessed, regions: &mut Regions) -> Rewrite {
    let embed = |region: &mut Region| {
        region.image.allows_flush_to_zero = source.allows_flush_to_zero;
        let code = native::region_code(&region.host, source.target()).map_err(|error| error.to_string())?;
        Ok(Accepted { code, image: region.image.encode(), size_test: region.size_test.clone() })
    };
    let mut compile = |Candidate { module, function }: &Candidate| match &source.obstacle {
        Some(obstacle) => {
            Err(Refusal { obstacle: Diagnostic::new(module.functions[0].loc, obstacle), try_parts: false })
        }
        None => regions
            .compile(module, function, embed)
            .map_err(|refusal| Refusal { obstacle: refusal.obstacle, try_parts: refusal.try_parts }),
    };
    let outcome = catch_panic(|| polygpu_cfront::offload(&source.text, &source.dialect, &mut compile))
        .map_err(|cause| format!("a bug in polygpu: {cause}"))
        .and_then(|outcome| outcome.map_err(|error| error.to_string()));
    let Outcome { text, files, remarks } = outcome.unwrap_or_else(|cause| {
        regions.start_over();
        regions.warn(Loc::default(), format!("the loops of '{}' stay on the host: {cause}", source.path.display()));
        Outcome::default()
    });
    Rewrite { text, messages: regions.take_messages(files, remarks) }
}
