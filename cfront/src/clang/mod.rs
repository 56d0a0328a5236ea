//! A safe view of the part of libclang that the importer needs.

mod library;

pub use library::load;

use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;

use clang_sys::*;

use crate::Error;
use crate::source::{Offset, Span};

/// Calls a libclang function.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {{
        let function = library::functions().$name.expect("the function is in the list of those that are bound");
        // SAFETY: cursors and types borrow their unit, so they are valid, and libclang checks their kinds itself.
        // Every other handle is used between its creation and its one disposal, and pointers outlive the call.
        #[allow(unused_unsafe)]
        unsafe { function($($argument),*) }
    }};
}

fn take_string(string: CXString) -> String {
    let pointer = call!(clang_getCString(string));
    // SAFETY: a string that is not null ends with a zero, and lives until it is disposed of.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned());
    call!(clang_disposeString(string));
    text.unwrap_or_default()
}

fn offset(location: CXSourceLocation) -> Offset {
    let mut offset = 0;
    call!(clang_getExpansionLocation(location, null_mut(), null_mut(), null_mut(), &raw mut offset));
    offset
}

pub struct ParseError {
    pub at: Offset,
    pub message: String,
    /// libclang has stopped, or reports nothing more.
    pub is_fatal: bool,
}

pub struct TranslationUnit {
    index: CXIndex,
    unit: CXTranslationUnit,
}

impl TranslationUnit {
    /// Gives none where libclang refuses the arguments or crashes.
    pub fn parse(text: &[u8], arguments: &[String]) -> Result<Option<TranslationUnit>, Error> {
        load()?;
        let arguments: Vec<CString> = arguments.iter().filter_map(|text| CString::new(text.as_str()).ok()).collect();
        let pointers: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
        let name = c"preprocessed.c".as_ptr();
        let mut file = CXUnsavedFile { Filename: name, Contents: text.as_ptr().cast(), Length: text.len() as _ };
        let mut parsed = TranslationUnit { index: call!(clang_createIndex(0, 0)), unit: null_mut() };
        let status = call!(clang_parseTranslationUnit2(
            parsed.index,
            name,
            pointers.as_ptr(),
            pointers.len() as _,
            &raw mut file,
            1,
            CXTranslationUnit_None,
            &raw mut parsed.unit
        ));
        Ok((status == CXError_Success).then_some(parsed))
    }

    pub fn errors(&self) -> Vec<ParseError> {
        let error = |index| {
            let diagnostic = call!(clang_getDiagnostic(self.unit, index));
            let severity = call!(clang_getDiagnosticSeverity(diagnostic));
            let error = (severity >= CXDiagnostic_Error).then(|| ParseError {
                at: offset(call!(clang_getDiagnosticLocation(diagnostic))),
                message: take_string(call!(clang_getDiagnosticSpelling(diagnostic))),
                is_fatal: severity == CXDiagnostic_Fatal,
            });
            call!(clang_disposeDiagnostic(diagnostic));
            error
        };
        (0..call!(clang_getNumDiagnostics(self.unit))).filter_map(error).collect()
    }

    pub fn declarations(&self) -> Vec<Cursor<'_>> {
        Cursor::new(call!(clang_getTranslationUnitCursor(self.unit))).children()
    }
}

impl Drop for TranslationUnit {
    fn drop(&mut self) {
        call!(clang_disposeTranslationUnit(self.unit));
        call!(clang_disposeIndex(self.index));
    }
}

/// The same for all declarations of one entity.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity(usize);

pub enum Number {
    Integer(i64),
    Float(f64),
}

#[derive(Clone, Copy)]
pub struct Cursor<'u>(CXCursor, PhantomData<&'u TranslationUnit>);

/// Adds to the vector that `children` or `fields` has passed as client data.
fn collect(cursor: CXCursor, found: *mut c_void) {
    // SAFETY: the pointer is to a vector that nothing else uses during the visit.
    unsafe { &mut *found.cast::<Vec<Cursor>>() }.push(Cursor::new(cursor));
}

impl<'u> Cursor<'u> {
    fn new(cursor: CXCursor) -> Cursor<'u> {
        Cursor(cursor, PhantomData)
    }

    fn unless_null(cursor: CXCursor) -> Option<Cursor<'u>> {
        (call!(clang_Cursor_isNull(cursor)) == 0).then(|| Cursor::new(cursor))
    }

    pub fn kind(self) -> CXCursorKind {
        self.0.kind
    }

    pub fn children(self) -> Vec<Cursor<'u>> {
        extern "C" fn visit(cursor: CXCursor, _parent: CXCursor, found: CXClientData) -> CXChildVisitResult {
            collect(cursor, found);
            CXChildVisit_Continue
        }
        let mut found: Vec<Cursor> = Vec::new();
        call!(clang_visitChildren(self.0, visit, (&raw mut found).cast()));
        found
    }

    /// The children that are expressions.
    pub fn operands(self) -> Vec<Cursor<'u>> {
        self.children().into_iter().filter(|child| child.is_expression()).collect()
    }

    pub fn is_expression(self) -> bool {
        call!(clang_isExpression(self.kind())) != 0
    }

    pub fn is_attribute(self) -> bool {
        call!(clang_isAttribute(self.kind())) != 0
    }

    pub fn is_invalid(self) -> bool {
        call!(clang_isInvalidDeclaration(self.0)) != 0
    }

    /// Where a declaration has its name, and where most else begins.
    pub fn offset(self) -> Offset {
        offset(call!(clang_getCursorLocation(self.0)))
    }

    pub fn span(self) -> Span {
        let extent = call!(clang_getCursorExtent(self.0));
        offset(call!(clang_getRangeStart(extent)))..offset(call!(clang_getRangeEnd(extent)))
    }

    pub fn name(self) -> String {
        take_string(call!(clang_getCursorSpelling(self.0)))
    }

    pub fn ty(self) -> ClangType<'u> {
        ClangType::new(call!(clang_getCursorType(self.0)))
    }

    pub fn result_type(self) -> ClangType<'u> {
        ClangType::new(call!(clang_getCursorResultType(self.0)))
    }

    pub fn enum_integer_type(self) -> ClangType<'u> {
        ClangType::new(call!(clang_getEnumDeclIntegerType(self.0)))
    }

    pub fn referenced(self) -> Option<Cursor<'u>> {
        Cursor::unless_null(call!(clang_getCursorReferenced(self.0)))
    }

    pub fn definition(self) -> Option<Cursor<'u>> {
        Cursor::unless_null(call!(clang_getCursorDefinition(self.0)))
    }

    pub fn initializer(self) -> Option<Cursor<'u>> {
        Cursor::unless_null(call!(clang_Cursor_getVarDeclInitializer(self.0)))
    }

    pub fn identity(self) -> Identity {
        Identity(call!(clang_getCanonicalCursor(self.0)).data[0] as usize)
    }

    pub fn storage_class(self) -> CX_StorageClass {
        call!(clang_Cursor_getStorageClass(self.0))
    }

    pub fn has_static_storage(self) -> bool {
        call!(clang_Cursor_hasVarDeclGlobalStorage(self.0)) == 1
    }

    pub fn has_external_linkage(self) -> bool {
        call!(clang_getCursorLinkage(self.0)) == CXLinkage_External
    }

    pub fn has_default_visibility(self) -> bool {
        call!(clang_getCursorVisibility(self.0)) == CXVisibility_Default
    }

    pub fn is_inline(self) -> bool {
        call!(clang_Cursor_isFunctionInlined(self.0)) != 0
    }

    pub fn is_variadic(self) -> bool {
        call!(clang_Cursor_isVariadic(self.0)) != 0
    }

    pub fn is_bit_field(self) -> bool {
        call!(clang_Cursor_isBitField(self.0)) != 0
    }

    pub fn bit_width(self) -> i64 {
        call!(clang_getFieldDeclBitWidth(self.0)).into()
    }

    /// Whether this struct or union is a member without a name.
    pub fn is_anonymous_member(self) -> bool {
        call!(clang_Cursor_isAnonymousRecordDecl(self.0)) != 0
    }

    pub fn field_offset_in_bits(self) -> i64 {
        call!(clang_Cursor_getOffsetOfField(self.0))
    }

    pub fn enum_value(self) -> i64 {
        call!(clang_getEnumConstantDeclValue(self.0))
    }

    pub fn binary_operator(self) -> CXBinaryOperatorKind {
        call!(clang_getCursorBinaryOperatorKind(self.0))
    }

    pub fn unary_operator(self) -> CXUnaryOperatorKind {
        call!(clang_getCursorUnaryOperatorKind(self.0))
    }

    /// The value of an expression or of a variable's initialiser. Side effects are passed over.
    pub fn evaluate(self) -> Option<Number> {
        let result = call!(clang_Cursor_Evaluate(self.0));
        if result.is_null() {
            return None;
        }
        let number = match call!(clang_EvalResult_getKind(result)) {
            CXEval_Int => Some(Number::Integer(call!(clang_EvalResult_getAsLongLong(result)))),
            CXEval_Float => Some(Number::Float(call!(clang_EvalResult_getAsDouble(result)))),
            _ => None,
        };
        call!(clang_EvalResult_dispose(result));
        number
    }
}

#[derive(Clone, Copy)]
pub struct ClangType<'u>(CXType, PhantomData<&'u TranslationUnit>);

impl<'u> ClangType<'u> {
    fn new(ty: CXType) -> ClangType<'u> {
        ClangType(ty, PhantomData)
    }

    pub fn kind(self) -> CXTypeKind {
        self.0.kind
    }

    pub fn canonical(self) -> ClangType<'u> {
        ClangType::new(call!(clang_getCanonicalType(self.0)))
    }

    pub fn is_same_as(self, other: ClangType) -> bool {
        call!(clang_equalTypes(self.canonical().0, other.canonical().0)) != 0
    }

    pub fn name(self) -> String {
        take_string(call!(clang_getTypeSpelling(self.0)))
    }

    pub fn declaration(self) -> Cursor<'u> {
        Cursor::new(call!(clang_getTypeDeclaration(self.0)))
    }

    /// What a pointer points to or an array holds, where no typedef hides that it is one.
    pub fn inner(self) -> Option<ClangType<'u>> {
        match self.kind() {
            CXType_Pointer => Some(ClangType::new(call!(clang_getPointeeType(self.0)))),
            CXType_ConstantArray | CXType_VariableArray | CXType_IncompleteArray => {
                Some(ClangType::new(call!(clang_getArrayElementType(self.0))))
            }
            _ => None,
        }
    }

    pub fn length(self) -> i64 {
        call!(clang_getArraySize(self.0))
    }

    pub fn size(self) -> Option<i64> {
        Some(call!(clang_Type_getSizeOf(self.0))).filter(|&size| size >= 0)
    }

    pub fn align(self) -> Option<i64> {
        Some(call!(clang_Type_getAlignOf(self.0))).filter(|&align| align > 0)
    }

    pub fn is_volatile(self) -> bool {
        call!(clang_isVolatileQualifiedType(self.0)) != 0
    }

    pub fn is_const(self) -> bool {
        call!(clang_isConstQualifiedType(self.0)) != 0
    }

    pub fn fields(self) -> Vec<Cursor<'u>> {
        extern "C" fn visit(cursor: CXCursor, found: CXClientData) -> CXVisitorResult {
            collect(cursor, found);
            CXVisit_Continue
        }
        let mut found: Vec<Cursor> = Vec::new();
        call!(clang_Type_visitFields(self.0, visit, (&raw mut found).cast()));
        found
    }
}
