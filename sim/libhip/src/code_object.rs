//! Reads an AMDHSA code object as HIP's loader does: its metadata and its dynamic symbols.

use std::collections::BTreeMap;
use std::error::Error;
use std::slice;

use elf::ElfBytes;
use elf::abi::{EM_AMDGPU, ET_DYN, SHT_NOTE, STT_OBJECT};
use elf::endian::LittleEndian;
use elf::note::Note;
use rmpv::Value;

const OS_ABI_AMDHSA: u8 = 64;
/// Version 5 of the code object, the only one with hidden arguments like ours that every ROCm from 5.7 on loads.
const ABI_VERSION: u8 = 3;
const NOTE_METADATA: u64 = 32;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Debug, PartialEq, Eq)]
pub struct Argument {
    pub offset: u32,
    pub size: u32,
    /// `by_value`, `global_buffer`, or `hidden_` and what HIP puts there.
    pub kind: String,
}

pub struct KernelMetadata {
    pub name: String,
    pub arguments: Vec<Argument>,
    pub hidden_arguments: Vec<Argument>,
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub has_dynamic_stack: bool,
    pub max_threads: u32,
    pub required_block: Option<Vec<u32>>,
    pub wavefront_size: u32,
}

pub struct CodeObject {
    /// The processor and the features that it needs.
    pub target_id: String,
    pub kernels: Vec<KernelMetadata>,
    /// The sizes of the objects that it exports.
    pub variables: BTreeMap<String, u64>,
    pub ir: Option<String>,
}

/// # Safety
///
/// `image` must point to a whole ELF file that lives for `'a`, or to four other bytes.
pub unsafe fn bytes_at<'a>(image: *const u8) -> Result<&'a [u8]> {
    // SAFETY: the caller's promise. lld puts the section headers last.
    unsafe {
        if !image.addr().is_multiple_of(8) || image.cast::<[u8; 4]>().as_ref() != Some(b"\x7fELF") {
            return Err("it is not an aligned ELF file".into());
        }
        let [size, count] = image.add(58).cast::<[u16; 2]>().read().map(usize::from);
        Ok(slice::from_raw_parts(image, image.add(40).cast::<u64>().read() as usize + size * count))
    }
}

pub fn read(bytes: &[u8]) -> Result<CodeObject> {
    let file = ElfBytes::<LittleEndian>::minimal_parse(bytes)?;
    let header = &file.ehdr;
    if (header.e_machine, header.e_type, header.osabi, header.abiversion)
        != (EM_AMDGPU, ET_DYN, OS_ABI_AMDHSA, ABI_VERSION)
    {
        return Err("it is not a linked AMDHSA code object of version 5".into());
    }
    let (symbols, names) = file.dynamic_symbol_table()?.ok_or("it has no dynamic symbols")?;
    let mut variables = BTreeMap::new();
    for symbol in symbols.iter().skip(1) {
        let name = names.get(symbol.st_name as usize)?;
        if symbol.is_undefined() {
            return Err(format!("`{name}` is undefined").into());
        }
        variables.extend((symbol.st_symtype() == STT_OBJECT).then(|| (name.to_owned(), symbol.st_size)));
    }
    let metadata = metadata(&file)?;
    let kernels = metadata["amdhsa.kernels"].as_array().ok_or("its metadata lists no kernels")?;
    if let Some(kernel) =
        kernels.iter().find(|kernel| !text(kernel, ".symbol").is_ok_and(|it| variables.contains_key(it)))
    {
        return Err(format!("the kernel {} has no descriptor", kernel[".name"]).into());
    }
    let ir = file.section_header_by_name(polygpu_abi::IR_SECTION)?.map(|section| file.section_data(&section));
    Ok(CodeObject {
        target_id: text(&metadata, "amdhsa.target")?.trim_start_matches("amdgcn-amd-amdhsa--").into(),
        kernels: kernels.iter().map(kernel).collect::<Result<_>>()?,
        variables,
        ir: ir.transpose()?.map(|(bytes, _)| String::from_utf8_lossy(bytes).trim_end_matches('\0').into()),
    })
}

fn metadata(file: &ElfBytes<LittleEndian>) -> Result<Value> {
    for section in file.section_headers().into_iter().flatten().filter(|section| section.sh_type == SHT_NOTE) {
        for note in file.section_data_as_notes(&section)? {
            if let Note::Unknown(mut note) = note
                && note.n_type == NOTE_METADATA
            {
                return Ok(rmpv::decode::read_value(&mut note.desc)?);
            }
        }
    }
    Err("it has no metadata".into())
}

fn text<'a>(map: &'a Value, key: &str) -> Result<&'a str> {
    Ok(map[key].as_str().ok_or_else(|| format!("its metadata lacks `{key}`"))?)
}

fn number(map: &Value, key: &str) -> Result<u32> {
    Ok(map[key].as_u64().ok_or_else(|| format!("its metadata lacks `{key}`"))?.try_into()?)
}

fn kernel(map: &Value) -> Result<KernelMetadata> {
    let argument = |map| {
        Ok(Argument {
            offset: number(map, ".offset")?,
            size: number(map, ".size")?,
            kind: text(map, ".value_kind")?.into(),
        })
    };
    let all = map[".args"].as_array().into_iter().flatten().map(argument).collect::<Result<Vec<_>>>()?;
    let (hidden_arguments, arguments) = all.into_iter().partition(|argument| argument.kind.starts_with("hidden_"));
    let sizes = |sizes: &Vec<Value>| sizes.iter().map(|size| size.as_u64().unwrap_or(0) as u32).collect();
    Ok(KernelMetadata {
        name: text(map, ".name")?.into(),
        arguments,
        hidden_arguments,
        lds_bytes: number(map, ".group_segment_fixed_size")?,
        scratch_bytes: number(map, ".private_segment_fixed_size")?,
        has_dynamic_stack: map[".uses_dynamic_stack"].as_bool().unwrap_or(false),
        max_threads: number(map, ".max_flat_workgroup_size")?,
        required_block: map[".reqd_workgroup_size"].as_array().map(sizes),
        wavefront_size: number(map, ".wavefront_size")?,
    })
}
