//! Finds and loads libclang, once for the process.
//!
//! `clang-sys` gives the types and signatures. Its own loader runs `llvm-config` and searches whole directory trees,
//! which takes longer than parsing a file, and it loads for one thread only.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clang_sys::Functions;
use libloading::Library;

use crate::Error;

const VERSIONS: std::ops::RangeInclusive<u32> = 17..=26;

static LOADED: OnceLock<Result<(Functions, PathBuf), String>> = OnceLock::new();

/// Looks up every function that this crate calls. The operator kinds came with libclang 17.
fn bind(library: &Library) -> Result<Functions, libloading::Error> {
    macro_rules! bind {
        ($($name:ident)*) => {
            Functions {
                // SAFETY: each field has the type of the C function of its name.
                $($name: Some(*unsafe { library.get(concat!(stringify!($name), "\0").as_bytes()) }?),)*
                ..Functions::default()
            }
        };
    }
    Ok(bind! {
        clang_getCursorBinaryOperatorKind clang_getCursorUnaryOperatorKind
        clang_createIndex clang_disposeIndex clang_parseTranslationUnit2 clang_disposeTranslationUnit
        clang_getTranslationUnitCursor clang_getCString clang_disposeString clang_getExpansionLocation
        clang_getNumDiagnostics clang_getDiagnostic clang_disposeDiagnostic clang_getDiagnosticSeverity
        clang_getDiagnosticLocation clang_getDiagnosticSpelling
        clang_visitChildren clang_isExpression clang_isAttribute clang_isInvalidDeclaration clang_Cursor_isNull
        clang_getCursorLocation clang_getCursorExtent clang_getRangeStart clang_getRangeEnd clang_getCursorSpelling
        clang_getCursorType clang_getCursorReferenced clang_getCursorDefinition clang_getCanonicalCursor
        clang_Cursor_getStorageClass clang_Cursor_hasVarDeclGlobalStorage clang_Cursor_getVarDeclInitializer
        clang_getCursorLinkage clang_getCursorVisibility clang_Cursor_isFunctionInlined clang_Cursor_isVariadic
        clang_getFieldDeclBitWidth clang_Cursor_isBitField clang_Cursor_getOffsetOfField clang_Cursor_isAnonymousRecordDecl
        clang_getEnumConstantDeclValue clang_getEnumDeclIntegerType clang_getCursorResultType
        clang_Cursor_Evaluate clang_EvalResult_getKind clang_EvalResult_getAsLongLong clang_EvalResult_getAsDouble
        clang_EvalResult_dispose
        clang_getCanonicalType clang_getTypeSpelling clang_getTypeDeclaration clang_getPointeeType
        clang_getArrayElementType clang_getArraySize clang_Type_getSizeOf clang_Type_getAlignOf
        clang_isVolatileQualifiedType clang_isConstQualifiedType clang_equalTypes clang_Type_visitFields
    })
}

/// The names under which distributions install libclang, newest first.
fn file_names() -> impl Iterator<Item = String> {
    let versioned = VERSIONS.rev().flat_map(|version| {
        [
            format!("libclang-{version}.so.{version}"),
            format!("libclang-{version}.so.1"),
            format!("libclang.so.{version}.1"),
            format!("libclang.so.{version}"),
        ]
    });
    versioned.chain(["libclang.so", "libclang.so.13", "libclang.so.1"].map(String::from))
}

fn open(named: Option<&Path>) -> Result<(Functions, PathBuf), String> {
    let paths: Vec<PathBuf> = match named {
        Some(directory) if directory.is_dir() => file_names().map(|name| directory.join(name)).collect(),
        Some(file) => vec![file.into()],
        None => file_names().map(PathBuf::from).collect(),
    };
    let mut too_old = String::new();
    for path in paths {
        // SAFETY: libclang's initialisers have no preconditions.
        let Ok(library) = (unsafe { Library::new(&path) }) else { continue };
        let functions = bind(&library);
        // The functions must outlive this call, and LLVM does not unload cleanly.
        std::mem::forget(library);
        match functions {
            Ok(functions) => return Ok((functions, path)),
            Err(_) => too_old = format!(" ({} is older, or another library)", path.display()),
        }
    }
    let place = named.map(|path| format!(" at LIBCLANG_PATH={}", path.display())).unwrap_or_default();
    Err(format!(
        "compiling C needs libclang 17 or later, and none was found{place}{too_old}. Install it (Debian and Ubuntu: \
         `apt install libclang1-19`; Fedora: `dnf install clang-libs`), or set LIBCLANG_PATH to its file or folder"
    ))
}

/// Gives the name by which the library was found.
pub fn load() -> Result<&'static Path, Error> {
    let named = || std::env::var_os("LIBCLANG_PATH").filter(|path| !path.is_empty()).map(PathBuf::from);
    LOADED
        .get_or_init(|| open(named().as_deref()))
        .as_ref()
        .map(|(_, path)| &**path)
        .map_err(|message| Error(message.clone()))
}

pub fn functions() -> &'static Functions {
    &LOADED.get().and_then(|loaded| loaded.as_ref().ok()).expect("libclang is loaded before a unit is parsed").0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_library_says_what_to_install() {
        let empty = tempfile::tempdir().unwrap();
        let message = open(Some(empty.path())).unwrap_err();
        assert!(message.contains("apt install libclang1-19") && message.contains("LIBCLANG_PATH="), "{message}");
    }

    #[test]
    fn another_library_is_named() {
        let message = open(Some(Path::new("libm.so.6"))).unwrap_err();
        assert!(message.contains("libm.so.6 is older, or another library"), "{message}");
    }
}
