//! Tables of foreign functions, each of which returns an error code.

/// Declares a struct with a field for each function. A function has one symbol for each library that it may come from.
macro_rules! table {
    ($table:ident { $($name:ident = $($symbol:ident)|+ ($($parameter:ident: $type:ty),*);)* }) => {
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($type),*) -> i32,)*
        }

        impl $table {
            /// Looks up the symbols of one column.
            ///
            /// # Safety
            ///
            /// The library must be the one that the column describes.
            pub unsafe fn bind(
                library: &'static libloading::Library,
                column: usize,
            ) -> std::result::Result<$table, libloading::Error> {
                // SAFETY: the types are those of the vendor's header, and the library stays loaded.
                Ok($table { $($name: *unsafe { library.get([$(stringify!($symbol)),+][column].as_bytes()) }?,)* })
            }

            #[cfg(test)]
            #[allow(dead_code, reason = "only HIP's are compared with a header")]
            pub fn signatures(column: usize) -> Vec<$crate::driver::hip_headers::Signature> {
                use $crate::driver::hip_headers::Parameter;
                vec![$(([$(stringify!($symbol)),+][column], vec![$(<$type>::SIZES),*])),*]
            }
        }
    };
}

pub(super) use table;
