//! Turns libclang's cursors into our own tree, and makes up for what libclang does not tell.

mod expression;
mod initializer;
mod statement;
mod types;

use clang_sys::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ast::{CFunction, Declarator, Definition, FunctionId, Obstacle, Storage, Unit, Variable, VariableId};
use crate::clang::{Cursor, Identity, ParseError, TranslationUnit};
use crate::outline::Outline;
use crate::pragmas::Settings;
use crate::source::{Offset, Source, Span, WORD};
use crate::types::{CType, RecordId, Site};
use crate::{Dialect, Error};

/// An obstacle here leaves the whole function alone, since the tree would not show all that it does.
type Imported<T> = Result<T, Obstacle>;

/// Bounds the recursion of everything that walks the tree.
const MAX_DEPTH: usize = 400;

/// A body in which to look for candidates, and its function.
pub struct Searched {
    pub body: Span,
    pub function: Result<FunctionId, Obstacle>,
}

struct Importer<'a> {
    source: &'a Source<'a>,
    outline: &'a Outline<'a>,
    dialect: &'a Dialect,
    unit: Unit,
    variables: FxHashMap<Identity, VariableId>,
    functions: FxHashMap<Identity, FunctionId>,
    records: FxHashMap<Identity, RecordId>,
    /// How to name the records that have no tag.
    untagged: FxHashMap<Identity, (String, Site)>,
    function_spans: Vec<Span>,
    /// The declaration statements that stand directly in blocks.
    declaration_spans: Vec<Span>,
    /// The words that follow a `&` anywhere in the text.
    addressed: FxHashSet<&'a [u8]>,
    depth: usize,
}

/// Parses the functions that the outline has kept.
pub fn import(source: &Source, outline: &Outline, dialect: &Dialect) -> Result<(Unit, Vec<Searched>), Error> {
    let mut importer = Importer {
        source,
        outline,
        dialect,
        unit: Unit::default(),
        variables: FxHashMap::default(),
        functions: FxHashMap::default(),
        records: FxHashMap::default(),
        untagged: FxHashMap::default(),
        function_spans: Vec::new(),
        declaration_spans: Vec::new(),
        addressed: addressed_words(source),
        depth: 0,
    };
    let (bodies, problem) = match unit_obstacle(source, dialect) {
        Some(problem) => (FxHashMap::default(), problem),
        None => match parse(source, outline, dialect)? {
            Some(parsed) => (importer.definitions(&parsed), "libclang cannot parse this function".into()),
            None => (FxHashMap::default(), "libclang cannot parse this file with these flags".into()),
        },
    };
    let searched = outline.searched().iter().map(|body| Searched {
        body: body.clone(),
        function: bodies.get(&body.start).copied().ok_or_else(|| Obstacle::new(body.start, problem.clone())),
    });
    Ok((importer.unit, searched.collect()))
}

/// What keeps every loop of the file on the host.
fn unit_obstacle(source: &Source, dialect: &Dialect) -> Option<String> {
    if let Some(flag) = dialect.unsupported_flag() {
        return Some(format!("`{flag}` is not supported"));
    }
    // libclang ignores it, and no assertion on sizes would notice.
    memchr::memmem::find(source.text, b"scalar_storage_order").map(|_| "the file uses `scalar_storage_order`".into())
}

fn parse(source: &Source, outline: &Outline, dialect: &Dialect) -> Result<Option<TranslationUnit>, Error> {
    let text = outline.text_to_parse(source);
    let parse_as = |standard: &str| TranslationUnit::parse(&text, &dialect.clang_arguments(standard));
    if let Some(standard) = dialect.standard() {
        return parse_as(&standard);
    }
    // The host compiler's default may be C23, which shows when one of its keywords is not understood.
    let parsed = parse_as("gnu17")?;
    let is_c23 = |error: &ParseError| {
        let keywords = ["bool", "true", "false", "nullptr", "constexpr", "static_assert", "alignas", "alignof"];
        keywords.iter().any(|keyword| error.message.contains(&format!("'{keyword}'")))
    };
    if parsed.iter().flat_map(TranslationUnit::errors).any(|error| is_c23(&error)) {
        parse_as("gnu2x")
    } else {
        Ok(parsed)
    }
}

fn addressed_words<'a>(source: &Source<'a>) -> FxHashSet<&'a [u8]> {
    let mut words = FxHashSet::default();
    let mut follows_ampersand = false;
    for token in &source.tokens {
        if follows_ampersand && token.kind == WORD {
            words.insert(source.spelling(token));
        }
        let is_logical = source.text[..token.end as usize].ends_with(b"&&");
        follows_ampersand = token.kind == b'&' && !is_logical || follows_ampersand && token.kind == b'(';
    }
    words
}

impl Importer<'_> {
    /// Imports every definition. Gives the functions by where their bodies start.
    fn definitions(&mut self, parsed: &TranslationUnit) -> FxHashMap<Offset, FunctionId> {
        let mut declared_at: FxHashMap<Identity, Vec<Offset>> = FxHashMap::default();
        let mut definitions = Vec::new();
        for cursor in parsed.declarations() {
            match cursor.kind() {
                CXCursor_FunctionDecl => {
                    declared_at.entry(cursor.identity()).or_default().push(cursor.offset());
                    if let Some(&body) = cursor.children().last().filter(|last| last.kind() == CXCursor_CompoundStmt) {
                        self.function_spans.push(cursor.span());
                        definitions.push((cursor, body));
                    }
                }
                CXCursor_TypedefDecl | CXCursor_VarDecl => self.name_untagged_record(cursor, Site::EndOfFile),
                _ => {}
            }
        }
        let errors = parsed.errors();
        let mut bodies = FxHashMap::default();
        for (cursor, body) in definitions {
            let item = self.outline.item_at(body.offset());
            let declared_at = &declared_at[&cursor.identity()];
            let replaceable = self.replaceable(cursor, declared_at);
            if item.body_is_hidden || item.in_system_header && replaceable.is_some() {
                continue;
            }
            let span = cursor.span();
            let definition = match errors.iter().find(|error| span.contains(&error.at) || error.is_fatal) {
                Some(error) => {
                    Err(Obstacle::new(error.at, format!("libclang cannot parse this function: {}", error.message)))
                }
                None => self.definition(cursor, body, declared_at),
            };
            let function = self.function(cursor);
            self.unit.functions[function].definition = Some(definition);
            self.unit.functions[function].replaceable = replaceable;
            bodies.insert(body.offset(), function);
        }
        bodies
    }

    fn function(&mut self, declaration: Cursor) -> FunctionId {
        *self.functions.entry(declaration.identity()).or_insert_with(|| {
            self.unit.functions.push(CFunction { name: declaration.name(), definition: None, replaceable: None })
        })
    }

    fn is_weak_by_pragma(&self, name: &str) -> bool {
        self.source.pragmas.iter().any(|pragma| pragma.starts_with(&["weak", name]))
    }

    fn replaceable(&self, function: Cursor, declared_at: &[Offset]) -> Option<&'static str> {
        let has = |name| declared_at.iter().any(|&at| self.outline.item_at(at).has_attribute(self.source, name));
        let is_extern_inline = function.is_inline() && function.storage_class() == CX_SC_Extern;
        let is_exported = function.has_external_linkage() && !function.is_inline();
        if has("weak") || self.is_weak_by_pragma(&function.name()) {
            Some("it is weak, so another definition may replace it")
        } else if is_extern_inline && (has("gnu_inline") || self.dialect.has_gnu89_inline()) {
            Some("it is `extern inline`, so its real definition is elsewhere")
        } else if self.dialect.interposition && is_exported && function.has_default_visibility() {
            Some("another shared object may replace it; make it `static` or pass `-fno-semantic-interposition`")
        } else {
            None
        }
    }

    fn is_in_function(&self, offset: Offset) -> bool {
        let following = self.function_spans.partition_point(|span| span.start <= offset);
        self.function_spans[..following].last().is_some_and(|span| span.contains(&offset))
    }

    fn definition(&mut self, function: Cursor, body: Cursor, declared_at: &[Offset]) -> Imported<Definition> {
        let span = function.span();
        let mut settings = Settings::at(self.source, self.dialect, &span, |offset| self.is_in_function(offset));
        for item in declared_at.iter().map(|&at| self.outline.item_at(at)) {
            item.attributes_named(self.source, "optimize").iter().for_each(|options| settings.optimize(options));
            for name in ["target", "target_clones"] {
                item.attributes_named(self.source, name).iter().for_each(|options| settings.target(options));
            }
        }
        if let Some(option) = &settings.unknown_option {
            return Err(Obstacle::new(function.offset(), format!("the function is compiled with `{option}`")));
        }
        if function.is_invalid() {
            return Err(not_understood(function.offset()));
        }
        self.depth = 0;
        let first_variable = self.unit.variables.len();
        // The children also hold the parameters of a function pointer that is returned. A call's count of arguments
        // then differs, and it is refused.
        let parameters = function.children().into_iter().filter(|child| child.kind() == CXCursor_ParmDecl);
        Ok(Definition {
            parameters: parameters.map(|parameter| self.declarator(parameter)).collect::<Imported<_>>()?,
            result: self.ctype(function.result_type()),
            body: self.statement(body)?,
            settings,
            is_variadic: function.is_variadic() && function.ty().kind() != CXType_FunctionNoProto,
            is_exported: function.has_external_linkage() && !function.is_inline(),
            variables: first_variable..self.unit.variables.len(),
            span,
        })
    }

    fn variable(&mut self, declaration: Cursor) -> VariableId {
        if let Some(&known) = self.variables.get(&declaration.identity()) {
            return known;
        }
        let declaration = declaration.definition().unwrap_or(declaration);
        let attributes: Vec<Cursor> = declaration.children().into_iter().filter(|child| child.is_attribute()).collect();
        let has = |name: &str| {
            let mut words = attributes.iter().flat_map(|attribute| self.source.words_in(&attribute.span()));
            words.any(|word| String::from_utf8_lossy(word).trim_matches('_') == name)
        };
        let name = declaration.name();
        let (has_cleanup, is_weak) = (has("cleanup"), has("weak") || self.is_weak_by_pragma(&name));
        let has_second_name = has("alias") || attributes.iter().any(|found| found.kind() == CXCursor_AsmLabelAttr);
        let storage = match declaration.kind() {
            CXCursor_ParmDecl => Storage::Parameter,
            _ if declaration.storage_class() == CX_SC_Extern || !self.is_in_function(declaration.offset()) => {
                Storage::Global
            }
            _ if declaration.has_static_storage() => Storage::StaticLocal,
            _ => Storage::Automatic,
        };
        let is_register = declaration.storage_class() == CX_SC_Register;
        let ty = match self.ctype(declaration.ty()) {
            _ if is_register && has_second_name => {
                CType::Unsupported(format!("`{name}` lives in a named register").into())
            }
            ty if storage == Storage::Parameter => ty.decayed(),
            ty => ty,
        };
        let is_const = declaration.ty().canonical().is_const();
        let has_initializer = declaration.initializer().is_some();
        let is_foldable = is_const && has_initializer && !is_weak && !self.dialect.single_precision_constant;
        let is_reachable_global = declaration.has_external_linkage()
            || ty.scalar().is_none()
            || !attributes.is_empty()
            || self.addressed.contains(name.as_bytes());
        let variable = self.unit.variables.push(Variable {
            constant: is_foldable.then(|| expression::evaluate(declaration, &ty)).flatten(),
            escapes: has_cleanup || storage == Storage::Global && is_reachable_global,
            loses_track: false,
            name,
            ty,
            storage,
            is_const,
            is_register,
            has_cleanup,
            has_initializer,
        });
        self.variables.insert(declaration.identity(), variable);
        variable
    }

    fn declarator(&mut self, declaration: Cursor) -> Imported<Declarator> {
        if declaration.is_invalid() {
            return Err(not_understood(declaration.offset()));
        }
        let variable = self.variable(declaration);
        let ty = self.unit.variables[variable].ty.clone();
        let initializer = declaration.initializer();
        let mut written = declaration.operands();
        written.truncate(written.len().saturating_sub(initializer.is_some().into()));
        Ok(Declarator {
            variable,
            at: declaration.offset(),
            lengths: self.lengths(declaration, written, &ty)?,
            initializer: initializer.map(|initializer| self.initializer(initializer, &ty)).transpose()?,
        })
    }

    /// Runs one level of the recursion over the tree.
    fn nested<T>(&mut self, cursor: Cursor, import: impl FnOnce(&mut Self) -> Imported<T>) -> Imported<T> {
        if self.depth == MAX_DEPTH {
            return Err(Obstacle::new(cursor.offset(), "the function is nested too deeply"));
        }
        self.depth += 1;
        let imported = import(self);
        self.depth -= 1;
        imported
    }
}

/// libclang drops code that names a declaration with an error, and does not say so again.
fn not_understood(at: Offset) -> Obstacle {
    Obstacle::new(at, "libclang has not understood a part of this function")
}
