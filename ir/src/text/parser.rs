//! Reads a file: the version line, data and function headers first, so that bodies can refer forwards.

use rustc_hash::FxHashMap;

use super::body::{Meaning, parse_body};
use super::cursor::{Cursor, Parsed};
use super::lexer::{Token, tokenize};
use super::{FORMAT_VERSION, literal, spelling};
use crate::{ANY_BLOCK, Data, Diagnostic, Function, Global, Level, Linkage, Loc, Module, Type, verify};

/// A variadic function called through a fixed signature may silently read the wrong arguments.
const VARIADIC_FUNCTIONS: [&str; 8] =
    ["printf", "fprintf", "dprintf", "sprintf", "snprintf", "scanf", "fscanf", "sscanf"];
const NO_VARIADICS: &str = "variadic functions cannot be imported; to print a number, use `strfromd` and `puts`";

/// Reads and [verifies](verify) a module of any level. Its one file is `path`.
pub fn parse(text: &str, path: &str) -> Result<Module, Diagnostic> {
    parse_module(text, path, false)
}

/// [`parse`] for a user's file, which must be at the source level.
pub fn parse_source(text: &str, path: &str) -> Result<Module, Diagnostic> {
    parse_module(text, path, true)
}

fn parse_module(text: &str, path: &str, source_only: bool) -> Parsed<Module> {
    let tokens = tokenize(text)?;
    let mut cursor = Cursor(&tokens);
    let mut module = Module::new(version_line(&mut cursor, source_only)?, vec![path.into()]);
    let mut symbols = FxHashMap::default();
    let mut bodies = Vec::new();
    while cursor.peek() != Token::End {
        let loc = cursor.loc();
        let (name, meaning) = if cursor.eat("data") {
            let data = module.data.push_mut(data(&mut cursor)?);
            (data.name.clone(), Meaning::Data)
        } else if cursor.eat("global") {
            (module.globals.push_mut(global(&mut cursor)?).name.clone(), Meaning::Data)
        } else {
            let (function, parameters) = function_header(&mut cursor)?;
            if function.linkage != Linkage::Import {
                bodies.push((module.functions.len(), parameters, cursor));
                skip_body(&mut cursor)?;
            }
            let function = module.functions.push_mut(function);
            let (params, results) = (function.types(function.params()), function.result_types.clone());
            (function.name.clone(), Meaning::Function { params, results })
        };
        if symbols.insert(name.clone(), meaning).is_some() {
            return Err(Diagnostic::new(loc, format!("`@{name}` is defined twice")));
        }
        cursor.end_statement()?;
    }
    for (position, parameters, cursor) in bodies {
        parse_body(cursor, &mut module.functions[position], &parameters, &symbols, module.level)?;
    }
    verify(&module)?;
    Ok(module)
}

fn version_line(cursor: &mut Cursor, source_only: bool) -> Parsed<Level> {
    cursor.skip_newlines();
    if !cursor.eat("version") {
        return cursor.error(format!("a .loop file starts with the line `version {FORMAT_VERSION}`"));
    }
    let start = *cursor;
    let version = cursor.count()?;
    if version != FORMAT_VERSION {
        return start.error(format!("this polygpu reads version {FORMAT_VERSION} of the format, not {version}"));
    }
    let start = *cursor;
    let level = if cursor.at_statement_end() {
        Level::Source
    } else {
        cursor.word("the end of the line", |word| spelling::look_up(&spelling::LEVEL_NAMES, word))?
    };
    if source_only && level != Level::Source {
        return start.error(format!("the {level} level is internal to polygpu; an input must be at the source level"));
    }
    cursor.end_statement()?;
    Ok(level)
}

fn data(cursor: &mut Cursor) -> Parsed<Data> {
    let name = cursor.symbol()?.into();
    cursor.expect("=")?;
    Ok(Data { name, bytes: bytes(cursor)? })
}

/// `export @name 24 align 8 = i32 [1, 2] with (8: @other 4)`, of which the name, size and alignment are required.
fn global(cursor: &mut Cursor) -> Parsed<Global> {
    let linkage = if matches!(cursor.peek(), Token::Symbol(_)) { Linkage::Internal } else { linkage(cursor)? };
    let (name, size) = (cursor.symbol()?, cursor.constant(Type::I64)? as u64);
    cursor.expect("align")?;
    let mut global = Global::zeroed(name, linkage, size, cursor.count()?);
    if cursor.eat("=") {
        global.bytes = bytes(cursor)?;
    }
    if cursor.eat("with") {
        global.addresses = cursor.list(["(", ")"], |cursor| {
            let offset = cursor.constant(Type::I64)? as u64;
            cursor.expect(":")?;
            Ok((offset, cursor.symbol()?.into(), cursor.constant(Type::I64)?))
        })?;
    }
    Ok(global)
}

fn bytes(cursor: &mut Cursor) -> Parsed<Vec<u8>> {
    let start = *cursor;
    if let Token::String(text) = cursor.peek() {
        cursor.advance();
        return literal::parse_string(text).or_else(|message| start.error(message));
    }
    let is_number = |ty: &Type| ty.is_int() || ty.is_float();
    let ty =
        cursor.word("a string, or an integer or float type", |word| spelling::type_named(word).filter(is_number))?;
    let elements = cursor.list(["[", "]"], |cursor| cursor.constant(ty))?;
    if elements.is_empty() {
        return start.error("data must have at least one element");
    }
    Ok(elements.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(ty.bytes() as usize)).collect())
}

fn linkage(cursor: &mut Cursor) -> Parsed<Linkage> {
    if cursor.eat("export") {
        Ok(Linkage::Export)
    } else if cursor.eat("import") {
        Ok(Linkage::Import)
    } else if cursor.eat("kernel") {
        if cursor.at("func") {
            return Ok(Linkage::Kernel { block: ANY_BLOCK });
        }
        let start = *cursor;
        let shape = cursor.list(["[", "]"], Cursor::count)?.try_into();
        shape.map(|block| Linkage::Kernel { block }).or_else(|_| start.error("a block shape has three numbers"))
    } else if cursor.at("func") {
        Ok(Linkage::Internal)
    } else {
        cursor.expected("`func`, `export`, `import` or `data`")
    }
}

/// A function with an empty body, and the names of its parameters.
fn function_header<'t>(cursor: &mut Cursor<'t>) -> Parsed<(Function, Vec<(&'t str, Loc)>)> {
    let loc = cursor.loc();
    let linkage = linkage(cursor)?;
    cursor.expect("func")?;
    let mut function = Function::new(cursor.symbol()?, linkage, &[], &[]);
    function.loc = loc;
    if linkage == Linkage::Import && VARIADIC_FUNCTIONS.contains(&&*function.name) {
        return Err(Diagnostic::new(loc, NO_VARIADICS));
    }
    let mut names = Vec::new();
    cursor.list(["(", ")"], |cursor| {
        if cursor.at("...") {
            return cursor.error(NO_VARIADICS);
        }
        if linkage != Linkage::Import || matches!(cursor.peek(), Token::Value(_)) {
            names.push(cursor.value_name()?);
            cursor.expect(":")?;
        }
        let param = function.add_param(function.body(), cursor.ty()?);
        if cursor.eat("noalias") {
            function.noalias.push(param);
        }
        Ok(())
    })?;
    function.result_types = cursor.result_types()?;
    Ok((function, names))
}

fn skip_body(cursor: &mut Cursor) -> Parsed<()> {
    let start = *cursor;
    cursor.expect("{")?;
    let mut depth = 1usize;
    while depth > 0 {
        match cursor.peek() {
            Token::Punctuation("{") => depth += 1,
            Token::Punctuation("}") => depth -= 1,
            Token::End => return start.error("the function has no closing `}`"),
            _ => {}
        }
        cursor.advance();
    }
    Ok(())
}
