//! Draws a tensor and checks a kernel, with libtensorwell and no crates.
//!
//!     rustc --edition 2021 main.rs $(pkg-config --libs tensorwell) && ./main

use std::ffi::{c_void, CStr, CString};
use std::mem::size_of_val;
use std::os::raw::{c_char, c_int};

#[repr(C)]
struct Bytes {
    data: *const c_void,
    size: usize,
}

#[link(name = "tensorwell")]
extern "C" {
    fn tensorwell_engine_new() -> *mut c_void;
    fn tensorwell_engine_free(engine: *mut c_void);
    fn tensorwell_fill_json(
        engine: *mut c_void,
        spec: *const c_char,
        out: *mut c_void,
        out_size: usize,
        error: *mut c_char,
        error_size: usize,
    ) -> c_int;
    fn tensorwell_check_json(
        engine: *mut c_void,
        request: *const c_char,
        tensors: *const Bytes,
        count: usize,
        text: *mut c_char,
        text_size: usize,
    ) -> c_int;
}

/// Gives `call` its JSON and room for a text, which is the error unless it returns 0.
fn with_json(
    json: &str,
    call: impl FnOnce(*const c_char, *mut c_char, usize) -> c_int,
) -> Result<(), String> {
    let json = CString::new(json).map_err(|error| error.to_string())?;
    let mut text = [0; 8192];
    match call(json.as_ptr(), text.as_mut_ptr(), text.len()) {
        0 => Ok(()),
        // SAFETY: the library ends every text with a NUL.
        _ => Err(unsafe { CStr::from_ptr(text.as_ptr()) }
            .to_string_lossy()
            .into()),
    }
}

struct Engine(*mut c_void);

impl Engine {
    fn new() -> Engine {
        // SAFETY: it takes nothing, and the result is checked.
        let engine = unsafe { tensorwell_engine_new() };
        assert!(!engine.is_null(), "out of memory");
        Engine(engine)
    }

    fn fill(&self, spec: &str, out: &mut [f32]) -> Result<(), String> {
        let out_size = size_of_val(out);
        // SAFETY: the library writes no more than the sizes that it is given.
        with_json(spec, |spec, error, size| unsafe {
            tensorwell_fill_json(self.0, spec, out.as_mut_ptr().cast(), out_size, error, size)
        })
    }

    /// `tensors` are the elements of those in the request, in its order.
    fn check(&self, request: &str, tensors: &[&[f32]]) -> Result<(), String> {
        let bytes = |tensor: &&[f32]| Bytes {
            data: tensor.as_ptr().cast(),
            size: size_of_val(*tensor),
        };
        let tensors: Vec<Bytes> = tensors.iter().map(bytes).collect();
        // SAFETY: the library only reads the tensors, and only until it returns.
        with_json(request, |request, text, size| unsafe {
            tensorwell_check_json(self.0, request, tensors.as_ptr(), tensors.len(), text, size)
        })
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // SAFETY: nothing else frees it.
        unsafe { tensorwell_engine_free(self.0) }
    }
}

/// The kernel.
fn softmax(row: &[f32]) -> Vec<f32> {
    let top = row.iter().copied().fold(f32::MIN, f32::max);
    let sum: f32 = row.iter().map(|x| (x - top).exp()).sum();
    row.iter().map(|x| (x - top).exp() / sum).collect()
}

const IS_SOFTMAX: &str = r#"{"formula": {
  "inputs": [{"name": "x", "operand": {"tensor": {"shape": [8, 1000], "dtype": "float32"}}},
             {"name": "y", "operand": {"tensor": {"shape": [8, 1000], "dtype": "float32"}}}],
  "nodes": [{"name": "expected", "op": "softmax", "args": ["x"], "axes": [-1]}],
  "results": [{"actual": "y", "expected": "expected"}]}}"#;

fn main() -> Result<(), String> {
    let engine = Engine::new();
    let mut x = vec![0.0; 8 * 1000];
    engine.fill(r#"{"shape": [8, 1000], "seed": 42, "normal": {}}"#, &mut x)?;

    let mut y: Vec<f32> = x.chunks(1000).flat_map(softmax).collect();
    engine.check(IS_SOFTMAX, &[&x, &y])?;
    println!("the kernel passes");

    y[7000..].iter_mut().for_each(|value| *value *= 1.001);
    let report = engine.check(IS_SOFTMAX, &[&x, &y]).unwrap_err();
    println!("with a fault in its last row, {report}");
    Ok(())
}
