//! Turns libclang's cursors into our own tree, and makes up for what libclang does not tell.

mod construct;
mod device;
mod expression;
mod initializer;
mod names;
mod reduction;
mod statement;
mod string;
mod types;

use clang_sys::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ast::{CFunction, Declarator, Definition, FunctionId, Obstacle, Storage, Unit, Variable, VariableId};
use crate::clang::{Cursor, Identity, ParseError, TranslationUnit};
use crate::openmp::{Directive, Directives};
use crate::outline::{Item, Outline};
use crate::pragmas::Settings;
use crate::source::{Offset, Pragma, Source, Span};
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

/// A function's definition.
struct Defined<'u> {
    cursor: Cursor<'u>,
    body: Cursor<'u>,
}

struct Importer<'a> {
    source: &'a Source<'a>,
    outline: &'a Outline<'a>,
    dialect: &'a Dialect,
    directives: &'a Directives,
    /// This is the import for OpenMP. It keeps directives, and takes what only device code may have.
    for_device: bool,
    /// An initialiser of a variable with static storage is being imported.
    folds_constants: bool,
    /// The pragmas but for OpenMP's, of which there may be thousands.
    pragmas: Vec<&'a Pragma>,
    errors: Vec<ParseError>,
    /// All declarations of each variable and function at file scope.
    file_scope: FxHashMap<Identity, Vec<Cursor<'a>>>,
    declaration_of: FxHashMap<VariableId, Cursor<'a>>,
    unit: Unit,
    variables: FxHashMap<Identity, VariableId>,
    functions: FxHashMap<Identity, FunctionId>,
    records: FxHashMap<Identity, RecordId>,
    /// How to name the records that have no tag.
    untagged: FxHashMap<Identity, (String, Site)>,
    function_spans: Vec<Span>,
    /// The declaration statements that stand directly in blocks.
    declaration_spans: Vec<Span>,
    addressed: FxHashSet<&'a [u8]>,
    aliased: FxHashSet<&'a [u8]>,
    depth: usize,
}

/// A file, parsed once and imported for each of its uses.
pub struct Parsed<'a> {
    source: &'a Source<'a>,
    outline: &'a Outline<'a>,
    directives: &'a Directives,
    dialect: &'a Dialect,
    unit: Result<TranslationUnit, String>,
}

impl<'a> Parsed<'a> {
    /// Parses the functions that the outline has kept.
    pub fn new(
        source: &'a Source,
        outline: &'a Outline,
        directives: &'a Directives,
        dialect: &'a Dialect,
    ) -> Result<Parsed<'a>, Error> {
        let unit = match unit_obstacle(source, dialect) {
            Some(problem) => Err(problem),
            None => parse(&outline.text_to_parse(source, directives), dialect)?
                .ok_or_else(|| "libclang cannot parse this file with these flags".into()),
        };
        Ok(Parsed { source, outline, directives, dialect, unit })
    }

    fn importer(&self, for_device: bool) -> Importer<'_> {
        let Parsed { source, outline, directives, dialect, .. } = *self;
        Importer {
            source,
            outline,
            dialect,
            directives,
            for_device,
            folds_constants: false,
            pragmas: source.pragmas.iter().filter(|pragma| !pragma.starts_with(&["omp"])).collect(),
            errors: self.unit.iter().flat_map(TranslationUnit::errors).collect(),
            file_scope: FxHashMap::default(),
            declaration_of: FxHashMap::default(),
            unit: Unit::default(),
            variables: FxHashMap::default(),
            functions: FxHashMap::default(),
            records: FxHashMap::default(),
            untagged: FxHashMap::default(),
            function_spans: Vec::new(),
            declaration_spans: Vec::new(),
            addressed: names::addressed(source),
            aliased: names::aliased(source),
            depth: 0,
        }
    }

    /// The tree in which to look for candidates. It shows no directives.
    pub fn for_search(&self) -> (Unit, Vec<Searched>) {
        let mut importer = self.importer(false);
        let (bodies, problem) = match &self.unit {
            Ok(parsed) => (importer.definitions(parsed), "libclang cannot parse this function"),
            Err(problem) => (FxHashMap::default(), problem.as_str()),
        };
        let searched = self.outline.searched().iter().map(|body| Searched {
            body: body.clone(),
            function: bodies.get(&body.start).copied().ok_or_else(|| Obstacle::new(body.start, problem)),
        });
        (importer.unit, searched.collect())
    }

    /// The tree of the functions with device constructs, and of all that the device needs.
    pub fn for_device(&self) -> Result<Unit, Vec<Obstacle>> {
        let mut importer = self.importer(true);
        let first = self.directives.all().next().map_or(0, |directive| directive.span.start);
        importer.device_side(self.unit.as_ref().map_err(|problem| vec![Obstacle::new(first, problem)])?)?;
        let functions = &importer.unit.functions;
        let definitions =
            importer.unit.with_constructs.iter().flat_map(|&id| functions[id].definition.iter().flatten());
        let found: FxHashSet<Offset> = (definitions.flat_map(|definition| definition.body.constructs()))
            .map(|construct| construct.directive.span.start)
            .collect();
        let is_lost = |directive: &&Directive| {
            let at = directive.span.start;
            directive.is_for_device() && !found.contains(&at) && !self.outline.hides(at)
        };
        let problem = importer.errors.first().map_or("it is outside a function", |error| &error.message);
        let describe = |lost: &Directive| {
            Obstacle::new(lost.span.start, format!("this directive is not understood where it stands: {problem}"))
        };
        let lost: Vec<Obstacle> = self.directives.all().filter(is_lost).map(describe).collect();
        if lost.is_empty() { Ok(importer.unit) } else { Err(lost) }
    }
}

/// What keeps every loop of the file on the host.
fn unit_obstacle(source: &Source, dialect: &Dialect) -> Option<String> {
    if let Some(flag) = dialect.unsupported_flag() {
        return Some(format!("`{flag}` is not supported"));
    }
    // libclang ignores it, and no assertion on sizes would notice.
    memchr::memmem::find(source.text, b"scalar_storage_order").map(|_| "the file uses `scalar_storage_order`".into())
}

fn parse(text: &[u8], dialect: &Dialect) -> Result<Option<TranslationUnit>, Error> {
    let parse_as = |standard: &str| TranslationUnit::parse(text, &dialect.clang_arguments(standard));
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

fn has_attribute(source: &Source, declaration: Cursor, names: &[&str]) -> bool {
    let attributes = declaration.children().into_iter().filter(|child| child.is_attribute());
    let mut words = attributes.flat_map(|attribute| source.words_in(&attribute.span()));
    words.any(|word| names.contains(&String::from_utf8_lossy(word).trim_matches('_')))
}

fn names_another_symbol(source: &Source, declaration: Cursor) -> bool {
    has_attribute(source, declaration, &["alias", "weakref", "ifunc"])
        || declaration.children().iter().any(|child| child.kind() == CXCursor_AsmLabelAttr)
}

impl<'a> Importer<'a> {
    /// Notes the declarations at file scope. Gives the definitions that calls may rely on.
    fn top_level(&mut self, parsed: &'a TranslationUnit) -> Vec<Defined<'a>> {
        let mut definitions = Vec::new();
        for cursor in parsed.declarations() {
            if matches!(cursor.kind(), CXCursor_FunctionDecl | CXCursor_VarDecl) {
                self.file_scope.entry(cursor.identity()).or_default().push(cursor);
            }
            match cursor.kind() {
                CXCursor_FunctionDecl => {
                    if let Some(&body) = cursor.children().last().filter(|last| last.kind() == CXCursor_CompoundStmt) {
                        self.function_spans.push(cursor.span());
                        match self.marked(body) {
                            Some(directive) if self.for_device => self.declare_reduction(body, directive),
                            Some(_) => {}
                            None => definitions.push(Defined { cursor, body }),
                        }
                    }
                }
                CXCursor_TypedefDecl | CXCursor_VarDecl => self.name_untagged_record(cursor, Site::EndOfFile),
                _ => {}
            }
        }
        definitions.retain(|defined| {
            let item = self.outline.item_at(defined.body.offset());
            !item.body_is_hidden && (!item.in_system_header || self.replaceable(defined.cursor).is_none())
        });
        definitions
    }

    /// Imports every definition. Gives the functions by where their bodies start.
    fn definitions(&mut self, parsed: &'a TranslationUnit) -> FxHashMap<Offset, FunctionId> {
        self.top_level(parsed).iter().map(|defined| (defined.body.offset(), self.define(defined))).collect()
    }

    fn define(&mut self, defined: &Defined<'a>) -> FunctionId {
        let definition = self.check_parsed(&defined.cursor.span()).and_then(|()| self.definition(defined));
        let function = self.function(defined.cursor);
        self.unit.functions[function].definition = Some(definition);
        self.unit.functions[function].replaceable = self.replaceable(defined.cursor);
        function
    }

    /// Fails if libclang has found an error in a span.
    fn check_parsed(&self, span: &Span) -> Imported<()> {
        let Some(error) = self.errors.iter().find(|error| span.contains(&error.at) || error.is_fatal) else {
            return Ok(());
        };
        let context = if self.for_device { "" } else { "libclang cannot parse this function: " };
        Err(Obstacle::new(error.at, format!("{context}{}", error.message)))
    }

    fn function(&mut self, declaration: Cursor<'a>) -> FunctionId {
        *self.functions.entry(declaration.identity()).or_insert_with(|| {
            let name = declaration.name();
            let is_from_system =
                name.starts_with("__builtin_") || self.outline.item_at(declaration.offset()).in_system_header;
            let is_at_file_scope = self.file_scope.contains_key(&declaration.identity());
            let is_alias = !is_from_system && names_another_symbol(self.source, declaration);
            let (definition, replaceable) = (None, is_alias.then_some("it is a name for another function"));
            self.unit.functions.push(CFunction { name, definition, replaceable, is_from_system, is_at_file_scope })
        })
    }

    /// The items at file scope that declare a function.
    fn items(&self, function: Cursor<'a>) -> impl Iterator<Item = &'a Item<'a>> {
        self.file_scope[&function.identity()].iter().map(|declaration| self.outline.item_at(declaration.offset()))
    }

    fn is_weak_by_pragma(&self, name: &str) -> bool {
        self.pragmas.iter().any(|pragma| pragma.starts_with(&["weak", name]))
    }

    fn replaceable(&self, function: Cursor<'a>) -> Option<&'static str> {
        let has = |name| self.items(function).any(|item| item.has_attribute(self.source, name));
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

    fn settings(&self, defined: &Defined<'a>) -> Settings {
        let span = defined.cursor.span();
        let mut settings = Settings::at(&self.pragmas, self.dialect, &span, |offset| self.is_in_function(offset));
        for item in self.items(defined.cursor) {
            item.attributes_named(self.source, "optimize").iter().for_each(|options| settings.optimize(options));
            for name in ["target", "target_clones"] {
                item.attributes_named(self.source, name).iter().for_each(|options| settings.target(options));
            }
        }
        // The device has its own floating-point environment, and the host compiler's options mean nothing to it.
        if self.for_device {
            Settings { forbids_fusing: settings.forbids_fusing, ..Settings::default() }
        } else {
            settings
        }
    }

    fn definition(&mut self, defined: &Defined<'a>) -> Imported<Definition> {
        let (&Defined { cursor: function, body }, settings) = (defined, self.settings(defined));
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
            span: function.span(),
        })
    }

    fn variable(&mut self, declaration: Cursor<'a>) -> VariableId {
        if let Some(&known) = self.variables.get(&declaration.identity()) {
            return known;
        }
        let declaration = declaration.definition().unwrap_or(declaration);
        let has = |name| has_attribute(self.source, declaration, &[name]);
        let name = declaration.name();
        let (has_cleanup, is_weak) = (has("cleanup"), has("weak") || self.is_weak_by_pragma(&name));
        let has_second_name = names_another_symbol(self.source, declaration);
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
            || declaration.children().into_iter().any(Cursor::is_attribute)
            || self.addressed.contains(name.as_bytes());
        let variable = self.unit.variables.push(Variable {
            constant: is_foldable.then(|| expression::evaluate(declaration, &ty)).flatten(),
            escapes: has_cleanup || storage == Storage::Global && is_reachable_global,
            is_aliased: has_second_name || storage == Storage::Global && self.aliased.contains(name.as_bytes()),
            known_bytes: None,
            loses_track: false,
            name,
            at: declaration.offset(),
            ty,
            storage,
            is_const,
            is_register,
            has_cleanup,
            has_initializer,
        });
        self.variables.insert(declaration.identity(), variable);
        self.declaration_of.insert(variable, declaration);
        variable
    }

    fn declarator(&mut self, declaration: Cursor<'a>) -> Imported<Declarator> {
        if declaration.is_invalid() {
            return Err(not_understood(declaration.offset()));
        }
        let variable = self.variable(declaration);
        let ty = self.unit.variables[variable].ty.clone();
        let initializer = declaration.initializer();
        let mut written = declaration.operands();
        written.truncate(written.len().saturating_sub(initializer.is_some().into()));
        let lengths = self.lengths(declaration, written, &ty)?;
        let arrays = ty.levels().take_while(|level| level.is_variable_array()).count();
        let mut counts = (0..arrays).map(|level| lengths.get(level)?.widened_integer(&self.unit));
        let element = ty.levels().nth(arrays).and_then(CType::size);
        self.unit.variables[variable].known_bytes =
            element.and_then(|size| counts.try_fold(size, |bytes, count| bytes.checked_mul(count?)));
        Ok(Declarator {
            variable,
            at: declaration.offset(),
            lengths,
            initializer: initializer.map(|initializer| self.initializer(initializer, &ty)).transpose()?,
        })
    }

    /// Runs one level of the recursion over the tree.
    fn nested<T>(&mut self, cursor: Cursor<'a>, import: impl FnOnce(&mut Self) -> Imported<T>) -> Imported<T> {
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
