//! Types, record layouts, and the lengths of variable-length arrays.

use clang_sys::*;
use polygpu_ir::Type;

use super::{Imported, Importer};
use crate::ast::Expr;
use crate::clang::{ClangType, Cursor};
use crate::types::{BitField, CType, Field, Length, Record, Site};

fn unsupported(reason: impl AsRef<str>) -> CType {
    CType::Unsupported(reason.as_ref().into())
}

fn levels(ty: ClangType) -> impl Iterator<Item = ClangType> {
    std::iter::successors(Some(ty), |ty| ty.inner())
}

/// Whether a type, however it is written, has a variable-length array at some level.
pub fn is_variably_modified(ty: ClangType) -> bool {
    levels(ty.canonical()).any(|level| level.kind() == CXType_VariableArray)
}

impl<'a> Importer<'a> {
    pub(super) fn ctype(&mut self, written: ClangType<'a>) -> CType {
        let ty = written.canonical();
        if ty.is_volatile() && !self.for_device {
            return unsupported("a volatile access must happen on the host");
        }
        let int = |signed| {
            let sized = [Type::I8, Type::I16, Type::I32, Type::I64].into_iter();
            sized.filter(|int| ty.size() == Some(int.bytes().into())).map(|ty| CType::Int { ty, signed }).next()
        };
        let known = match (ty.kind(), ty.inner().map(|inner| self.ctype(inner).into())) {
            (CXType_Pointer, Some(target)) => Some(CType::Pointer(target)),
            (CXType_ConstantArray, Some(element)) => Some(CType::Array(element, Length::Fixed(ty.length()))),
            (CXType_VariableArray, Some(element)) => Some(CType::Array(element, Length::Variable)),
            (CXType_IncompleteArray, Some(element)) => Some(CType::Array(element, Length::Unknown)),
            (CXType_Void, _) => Some(CType::Void),
            (CXType_Bool, _) => Some(CType::Bool),
            (CXType_Char_S | CXType_SChar | CXType_Short | CXType_Int | CXType_Long | CXType_LongLong, _) => int(true),
            (CXType_Char_U | CXType_UChar | CXType_UShort | CXType_UInt | CXType_ULong | CXType_ULongLong, _) => {
                int(false)
            }
            (CXType_Float, _) => Some(CType::Float(Type::F32)),
            (CXType_Double, _) => Some(CType::Float(Type::F64)),
            (CXType_Enum, _) => Some(self.ctype(ty.declaration().enum_integer_type())),
            (CXType_Record, _) => self.record(ty),
            _ => None,
        };
        known.unwrap_or_else(|| unsupported(format!("the type `{}` is not supported", written.name())))
    }

    fn record(&mut self, ty: ClangType<'a>) -> Option<CType> {
        let (size, align, declaration) = (ty.size()?, ty.align()?, ty.declaration());
        if declaration.is_invalid() {
            return None;
        } else if let Some(&id) = self.records.get(&declaration.identity()) {
            return Some(CType::Record { id, size, align });
        }
        let id = self.unit.records.push(Record::default());
        self.records.insert(declaration.identity(), id);
        let is_union = declaration.kind() == CXCursor_UnionDecl;
        let spelling = match self.tag(declaration) {
            Some(tag) => self
                .site(declaration)
                .map(|site| (format!("{} {tag}", if is_union { "union" } else { "struct" }), site)),
            None => self.untagged.get(&declaration.identity()).cloned(),
        };
        if let Some((spelling, site)) = &spelling {
            self.name_members(ty, spelling, *site);
        }
        let fields = ty.fields().into_iter().filter_map(|field| self.field(field, align)).collect();
        self.unit.records[id] = Record { is_union, size, fields, spelling };
        Some(CType::Record { id, size, align })
    }

    /// Gives none for the unnamed bit-fields that pad.
    fn field(&mut self, field: Cursor<'a>, record_align: i64) -> Option<Field> {
        let name = if is_anonymous(field) { String::new() } else { field.name() };
        let offset = field.field_offset_in_bits() / 8;
        let ty = match self.ctype(field.ty()) {
            _ if field.is_bit_field() && name.is_empty() => return None,
            ty if field.is_bit_field() && self.for_device => {
                let (shift, width) = (field.field_offset_in_bits() % 8, field.bit_width());
                let bits = Some(BitField { shift, width, is_signed: ty.is_signed() });
                return Some(Field {
                    name,
                    offset,
                    ty: if width < 32 && ty != CType::Bool { CType::INT } else { ty },
                    bits,
                });
            }
            _ if field.is_bit_field() => unsupported(format!("`{name}` is a bit-field")),
            ty if offset % ty.align() != 0 || record_align < ty.align() => {
                unsupported(format!("the packed member `{name}` may be misaligned"))
            }
            ty => ty,
        };
        Some(Field { name, offset, ty, bits: None })
    }

    /// libclang makes up names for records that have no tag, so this looks at the text.
    fn tag(&self, record: Cursor<'a>) -> Option<String> {
        let word = self.source.spelling_from(record.offset());
        (!matches!(word, b"struct" | b"union")).then(|| String::from_utf8_lossy(word).into_owned())
    }

    /// Where the name that `declaration` declares can be used.
    pub(super) fn site(&self, declaration: Cursor<'a>) -> Option<Site> {
        let at = declaration.offset();
        if !self.is_in_function(at) {
            return Some(Site::EndOfFile);
        }
        self.declaration_spans.iter().rfind(|span| span.contains(&at)).map(|span| Site::After(span.end))
    }

    /// If a typedef or variable leads to a record that has no tag, remembers that way to name it.
    pub(super) fn name_untagged_record(&mut self, declaration: Cursor<'a>, site: Site) {
        let name = declaration.name();
        let object = if declaration.kind() == CXCursor_TypedefDecl { format!("(*({name} *)0)") } else { name };
        self.name_through(object, declaration.ty(), site);
    }

    fn name_through(&mut self, object: String, ty: ClangType, site: Site) {
        if let Some((depth, record)) = levels(ty.canonical()).enumerate().find(|(_, ty)| ty.kind() == CXType_Record) {
            let spelling = || (format!("__typeof__({object}{})", "[0]".repeat(depth)), site);
            self.untagged.entry(record.declaration().identity()).or_insert_with(spelling);
        }
    }

    fn name_members(&mut self, record: ClangType, spelling: &str, site: Site) {
        for field in record.fields() {
            if is_anonymous(field) {
                self.name_members(field.ty().canonical(), spelling, site);
            } else {
                self.name_through(format!("(({spelling} *)0)->{}", field.name()), field.ty(), site);
            }
        }
    }

    /// The lengths of the variable levels of `ty`, from the expressions that are `written` in a declaration or cast.
    pub(super) fn lengths(
        &mut self,
        owner: Cursor<'a>,
        mut written: Vec<Cursor<'a>>,
        ty: &CType,
    ) -> Imported<Vec<Expr>> {
        if !is_variably_modified(owner.ty()) {
            return Ok(Vec::new());
        }
        // libclang visits the innermost length first.
        written.sort_by_key(|length| length.span().start);
        let mut lengths = self.expressions(&written)?;
        let has_length = |level: &ClangType| matches!(level.kind(), CXType_ConstantArray | CXType_VariableArray);
        let levels: Vec<ClangType> = levels(owner.ty()).filter(has_length).collect();
        let variable = levels.iter().filter(|level| level.kind() == CXType_VariableArray).count();
        // The outermost length of a parameter is evaluated, and is no part of its type.
        let dropped = usize::from(owner.kind() == CXCursor_ParmDecl && owner.ty().kind() == CXType_VariableArray);
        if levels.len() != lengths.len()
            || variable != ty.variable_levels() + dropped
            || lengths.iter().any(Expr::has_effects)
        {
            let reason = "the length of a variable-length array is not plainly written in its declaration";
            return Ok(vec![Expr::unsupported(reason, lengths, CType::LONG, owner.offset())]);
        }
        let mut levels = levels.iter();
        lengths.retain(|_| levels.next().is_some_and(|level| level.kind() == CXType_VariableArray));
        Ok(lengths.split_off(dropped))
    }
}

pub fn is_anonymous(field: Cursor) -> bool {
    field.ty().canonical().declaration().is_anonymous_member()
}
