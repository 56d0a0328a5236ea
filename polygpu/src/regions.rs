//! Runs the pipeline on the candidates of one file, and collects what comes of it.

use std::cell::RefCell;
use std::rc::Rc;

use polygpu_cfront::LazyImage;
use polygpu_ir::{Diagnostic, Loc, Module, Remarks};

use crate::device_code::{Encoding, Image, Printed};
use crate::explain::Evidence;
use crate::guard::catch_panic;
use crate::pipeline::{self, Refusal, Region, Report};
use crate::{Error, Messages, Options, Stage};

pub(crate) struct Regions<'o> {
    pub options: &'o Options,
    pub stage: Stage,
    pub report: Report,
    warnings: Vec<Diagnostic>,
    /// Every candidate that was tried. Kept only for [`Stage::Ir`].
    pub candidates: Vec<Module>,
    pub accepted: Vec<Region>,
    /// The kernels of the target regions. Not kept for [`Stage::Object`].
    pub target_kernels: Vec<Module>,
    pub images: Images,
}

/// Makes the images of one file.
#[derive(Clone)]
pub(crate) struct Images {
    /// Only an object needs their code, and so only it needs the tools.
    with_code: bool,
    failure: Rc<RefCell<Option<Error>>>,
}

impl Images {
    /// Starts on an image, which is waited for when it is first read. If that fails it is empty: see [`Images::check`].
    pub fn start(&self, plans: Vec<(impl Image + 'static, Vec<Printed>)>) -> LazyImage {
        let plans = plans.into_iter().map(|(image, code)| (image, if self.with_code { code } else { Vec::new() }));
        let (encoding, failure) = (Encoding::start(plans), self.failure.clone());
        LazyImage::new(Box::new(move || {
            encoding.finish().map_err(|error| _ = failure.borrow_mut().get_or_insert(error)).unwrap_or_default()
        }))
    }

    /// The first failure of an image that has been read.
    pub fn check(&self) -> Result<(), Error> {
        self.failure.take().map_or(Ok(()), Err)
    }
}

impl<'o> Regions<'o> {
    pub fn new(options: &'o Options, stage: Stage) -> Regions<'o> {
        let (report, warnings, candidates, accepted, target_kernels) = Default::default();
        let images = Images { with_code: stage == Stage::Object, failure: Rc::default() };
        Regions { images, options, stage, report, warnings, candidates, accepted, target_kernels }
    }

    /// Decides as for an object, but keeps the models and plans, and makes no device code.
    pub fn for_explanation(options: &'o Options) -> Regions<'o> {
        let mut regions = Regions::new(options, Stage::Object);
        (regions.images.with_code, regions.report.evidence) = (false, Evidence::wanted());
        regions
    }

    /// Compiles a candidate, and hands the region to `embed`, whose error is a bug of ours.
    pub fn compile<T>(
        &mut self,
        candidate: &Module,
        function: &str,
        embed: impl FnOnce(&mut Region) -> Result<T, String>,
    ) -> Result<T, Refusal> {
        if self.stage == Stage::Ir {
            self.candidates.push(candidate.clone());
        }
        let describe = matches!(self.stage, Stage::Scop | Stage::Schedule);
        let (options, loc) = (self.options, candidate.functions[0].loc);
        self.guarded(loc, |regions| {
            let mut region = match pipeline::compile_region(candidate, function, options, describe, &mut regions.report)
            {
                Ok(region) => region,
                Err(refusal) => return Ok(Err(refusal)),
            };
            let embedded = embed(&mut region)?;
            regions.accepted.push(region);
            Ok(Ok(embedded))
        })?
    }

    /// Turns an error or a panic in `work` into a warning and a refusal, and forgets the remarks that it made.
    fn guarded<T>(&mut self, loc: Loc, work: impl FnOnce(&mut Self) -> Result<T, String>) -> Result<T, Refusal> {
        let remarks_before = self.report.remarks.0.len();
        catch_panic(|| work(self)).flatten().map_err(|cause| {
            self.report.remarks.0.truncate(remarks_before);
            self.warn(loc, format!("this loop stays on the host because of a bug in polygpu: {cause}"));
            Refusal { obstacle: Diagnostic::new(loc, "a bug in polygpu"), try_parts: false }
        })
    }

    /// Forgets every region and message.
    pub fn start_over(&mut self) {
        *self = Regions::new(self.options, self.stage);
    }

    pub fn warn(&mut self, loc: Loc, message: String) {
        self.warnings.push(Diagnostic::new(loc, message));
    }

    /// All that has been said so far, with the front end's own remarks.
    pub fn take_messages(&mut self, files: Vec<String>, remarks: Remarks) -> Messages {
        let (own, printed) = (std::mem::take(&mut self.report.remarks), std::mem::take(&mut self.report.printed));
        let (remarks, warnings) = ([own.0, remarks.0].concat(), std::mem::take(&mut self.warnings));
        let mut messages = Messages { files, remarks, warnings, printed, ..Messages::default() };
        messages.put_in_order();
        messages
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_located_warning() {
        let options = Options::default();
        let mut regions = Regions::new(&options, Stage::Object);
        let loc = Loc { file: 0, line: 7, column: 3 };
        let outcome = regions.guarded::<()>(loc, |regions| {
            regions.report.remarks.done("offload", loc, "offloaded");
            panic!("index {} is out of bounds", loc.line)
        });
        assert!(outcome.is_err_and(|refusal| !refusal.try_parts));
        let messages = regions.take_messages(vec!["a.c".to_owned()], Remarks::default());
        assert_eq!(messages.remarks, []);
        assert_eq!(
            messages.rendered_warnings().collect::<Vec<_>>(),
            ["a.c:7:3: warning: this loop stays on the host because of a bug in polygpu: index 7 is out of bounds"]
        );
    }
}
