//! The device code of the program's files, each loaded once, and their `declare target` variables.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CString;
use std::sync::{Arc, Mutex};

use polygpu_abi::openmp::{DeviceVariable, ModuleImage, TargetKernel};
use polygpu_abi::{EncodedImage, console};

use super::console::Console;
use super::kernel::Kernel;
use super::table::{Lifetime, Mapping, Table};
use crate::device::{Device, Shared, lock};
use crate::driver::output;
use crate::failure::{Failure, Result};

/// A file's variables, which wait here until the device is first used.
struct Registration {
    /// A copy, since the file's library may be unloaded by then.
    image: Vec<u8>,
    /// The symbol and the host address of each.
    variables: Vec<(String, usize)>,
}

static REGISTERED: Mutex<Vec<Registration>> = Mutex::new(Vec::new());

/// What any file has been compiled for. A data construct may open the device before any kernel is named.
static ARCHITECTURES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub fn note_architectures(encoded: EncodedImage) {
    lock(&ARCHITECTURES).extend(encoded.architectures());
}

pub fn architectures() -> Vec<String> {
    lock(&ARCHITECTURES).iter().cloned().collect()
}

pub fn register(image: &[u8], variables: Vec<(String, usize)>) {
    lock(&REGISTERED).push(Registration { image: image.to_vec(), variables });
}

struct Module {
    handle: Shared,
    console: Option<Arc<Console>>,
    variables: BTreeMap<String, DeviceVariable>,
    /// The driver compiles a kernel when it is first asked for, so each is looked up only for its first launch.
    kernels: BTreeMap<String, (TargetKernel, Option<Arc<Kernel>>)>,
}

/// By the hash of their image. All methods need a current context.
#[derive(Default)]
pub struct Modules(BTreeMap<u64, Module>);

impl Modules {
    fn load(&mut self, device: &Device, encoded: EncodedImage) -> Result<&mut Module> {
        let encoded = encoded.plan_for(device.gpu()).map_or(encoded, |(_, plan)| plan);
        let vacant = match self.0.entry(encoded.hash) {
            Entry::Occupied(loaded) => return Ok(loaded.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        let image = ModuleImage::decode(encoded).ok_or_else(|| Failure::Unfit("its device code is corrupt".into()))?;
        let handle = Shared(device.load(encoded)?);
        let has_console = image.kernels.iter().any(|kernel| kernel.uses_console);
        let console = has_console.then(|| address_of(device, handle, console::SYMBOL)).transpose()?;
        Ok(vacant.insert(Module {
            handle,
            console: console.map(|address| Arc::new(Console::at(address))),
            variables: image.variables.into_iter().map(|variable| (variable.symbol.clone(), variable)).collect(),
            kernels: image.kernels.into_iter().map(|kernel| (kernel.name.clone(), (kernel, None))).collect(),
        }))
    }

    pub fn kernel(&mut self, device: &Device, encoded: EncodedImage, name: &str) -> Result<Arc<Kernel>> {
        let Module { handle, console, kernels, .. } = self.load(device, encoded)?;
        let missing = || Failure::Unfit(format!("its device code has no kernel `{name}`"));
        Ok(match kernels.get_mut(name).ok_or_else(missing)? {
            (_, Some(kernel)) => kernel.clone(),
            (description, kernel) => {
                let console = console.clone().filter(|_| description.uses_console);
                kernel.insert(Arc::new(Kernel::new(device, handle.0, description, console)?)).clone()
            }
        })
    }

    pub fn declare_variables(&mut self, device: &Device, table: &mut Table) -> Result<()> {
        for Registration { image, variables } in std::mem::take(&mut *lock(&REGISTERED)) {
            // SAFETY: it is a copy of a whole image.
            let module = self.load(device, unsafe { EncodedImage::at(image.as_ptr()) })?;
            for (symbol, start) in variables {
                // A file may declare a variable that no device code defines or uses.
                let Some(variable) = module.variables.get(&symbol).filter(|known| known.bytes > 0) else { continue };
                let address = address_of(device, module.handle, &symbol)?;
                let host = start..start + variable.bytes as usize;
                table
                    .declare(Mapping::new(variable.name.clone(), host, address, Lifetime::Program), variable.is_link)?;
            }
        }
        Ok(())
    }
}

fn address_of(device: &Device, module: Shared, symbol: &str) -> Result<u64> {
    let symbol = CString::new(symbol).unwrap_or_default();
    // SAFETY: the module is loaded, and both pointers are places for results.
    output(|address| unsafe { device.driver.module_get_global(address, &mut 0, module.0, symbol.as_ptr()) })
}
