//! String literals, from libclang's spelling of them: one pair of quotes, with C's escapes.

use super::{Imported, Importer};
use crate::ast::{Expr, ExprKind};
use crate::clang::Cursor;
use crate::source::unescape;

impl<'a> Importer<'a> {
    /// Its type is an array, which in an initialiser is that of the object.
    pub(super) fn string(&mut self, cursor: Cursor<'a>) -> Imported<Expr> {
        let (ty, spelling) = (self.ctype(cursor.ty()), cursor.name());
        let quoted = spelling.trim_start_matches("u8").strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let (Some(quoted), Some(size)) = (quoted, ty.size()) else {
            return self.unsupported(cursor, "a wide string literal is not supported", ty.decayed());
        };
        let mut bytes = unescape(quoted.as_bytes());
        bytes.resize(size as usize, 0);
        Ok(Expr::new(ExprKind::String(bytes), Vec::new(), ty, cursor.offset()))
    }
}
