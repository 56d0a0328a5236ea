//! C input: the front end's search, joined to the pipeline and the host back end.

use std::cell::RefCell;

use polygpu_cfront::{Accepted, Candidate, DeviceSynopsis, Dialect, Machine, Outcome, Refusal};
use polygpu_codegen::native::{self, Target};
use polygpu_ir::{Diagnostic, Loc};

use crate::guard::{catch_panic, guarded};
use crate::host_compiler::Preprocessed;
use crate::omp_device::Targets;
use crate::pipeline::Region;
use crate::regions::Regions;
use crate::{Error, Messages, Options, Stage, limits};

/// A C source with its regions compiled.
pub struct Rewrite {
    /// Preprocessed C that calls the regions, for the host compiler; none when every loop stays on the host.
    pub text: Option<Vec<u8>>,
    /// The text runs OpenMP's device constructs, so the original is no substitute for it.
    pub is_required: bool,
    pub messages: Messages,
    pub(crate) device: DeviceSynopsis,
}

/// Compiles the regions of a preprocessed source. Only OpenMP's device constructs can fail: loops stay on the host.
pub fn rewrite_c(source: &Preprocessed, options: &Options) -> Result<Rewrite, Error> {
    guarded(|| rewrite(source, &mut Regions::new(options, Stage::Object)))
}

impl Preprocessed {
    pub fn target(&self) -> Target {
        match self.dialect.machine {
            Machine::X86_64 => Target::X86_64,
            Machine::Aarch64 => Target::Aarch64,
        }
    }

    fn has_device_directives(&self) -> bool {
        let is_for_device = |start: usize| {
            let line = self.text[start..].split(|&byte| byte == b'\n').next().unwrap_or_default();
            let mut words = line.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).skip(1);
            words.next() == Some(b"omp")
                && words.find(|&word| word != b"begin" && word != b"declare") == Some(b"target")
        };
        self.dialect.openmp && memchr::memmem::find_iter(&self.text, "#pragma").any(is_for_device)
    }
}

pub(crate) fn rewrite(source: &Preprocessed, regions: &mut Regions) -> Result<Rewrite, Error> {
    let is_required = source.has_device_directives();
    let refuse = |cause: &str| {
        Error::Unsupported(format!("the OpenMP constructs of '{}' cannot be compiled: {cause}", source.path.display()))
    };
    if is_required && source.target() != Target::HOST {
        return Err(refuse("polygpu has a runtime only for the machine that it runs on"));
    }
    regions.report.leaves_tiny_loops = true;
    let dialect = &Dialect { verifies: regions.options.verify, ..source.dialect.clone() };
    let (images, regions) = (regions.images.clone(), RefCell::new(regions));
    let embed = |region: &mut Region| {
        region.plans.iter_mut().for_each(|(image, _)| image.allows_flush_to_zero = source.allows_flush_to_zero);
        let code = native::region_code(&region.host, source.target()).map_err(|error| error.to_string())?;
        Ok(Accepted {
            code,
            image: images.start(std::mem::take(&mut region.plans)),
            size_test: region.size_test.clone(),
        })
    };
    let mut compile = |Candidate { module, function }: &Candidate| match &source.obstacle {
        Some(obstacle) => {
            Err(Refusal { obstacle: Diagnostic::new(module.functions[0].loc, obstacle), try_parts: false })
        }
        None => regions
            .borrow_mut()
            .compile(module, function, embed)
            .map_err(|refusal| Refusal { obstacle: refusal.obstacle, try_parts: refusal.try_parts }),
    };
    let targets = &mut Targets { regions: &regions };
    let offload = || polygpu_cfront::offload_with_openmp(&source.text, dialect, &mut compile, Some(targets));
    let outcome = limits::check_text(&source.text)
        .and_then(|()| catch_panic(offload).map_err(|cause| format!("a bug in polygpu: {cause}")))
        .and_then(|outcome| outcome.map_err(|error| error.to_string()));
    if let (Err(cause), true) = (&outcome, is_required) {
        return Err(refuse(cause));
    }
    images.check()?;
    let regions = regions.into_inner();
    let Outcome { text, files, remarks, errors, warnings, device } = outcome.unwrap_or_else(|cause| {
        regions.start_over();
        regions.warn(Loc::default(), format!("the loops of '{}' stay on the host: {cause}", source.path.display()));
        Outcome::default()
    });
    warnings.into_iter().for_each(|warning| regions.warn(warning.loc, warning.message));
    if !errors.is_empty() {
        return Err(Error::Constructs { diagnostics: errors, files });
    }
    Ok(Rewrite { text, is_required, device, messages: regions.take_messages(files, remarks) })
}
