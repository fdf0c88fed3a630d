//! The methods that run at a place in a compiled method, which may have inlined others. See `code/scopeDesc.hpp`.

use super::code_cache::Blob;
use super::layout::Layout;
use super::method::Methods;
use super::numbers;
use crate::arch::WORD;
use crate::binary::Point;
use crate::bytes::partition_point;
use crate::interpreter::cache::Weighed;
use crate::interpreter::function::Position;
use crate::process::Remote;

const MAX_INLINING_DEPTH: usize = 64;

/// A call in a compiled method.
pub struct CallSite {
    blob: u64,
    /// The number of the compilation, which tells the blob from a later one at its address.
    compile_id: u32,
    /// The size of the method's frame.
    pub frame_bytes: u64,
    /// The methods that make the call, inlined ones first.
    pub functions: Vec<Position>,
}

impl CallSite {
    /// Reads the call that returns to an address in a blob.
    pub fn read(
        blob: &Blob,
        return_address: u64,
        layout: &Layout,
        methods: &mut Methods,
        memory: &Remote,
    ) -> Option<Self> {
        Some(Self {
            blob: blob.address,
            compile_id: memory.u32(blob.address + layout.blob.compile_id)?,
            frame_bytes: blob.frame_bytes,
            functions: functions_at(blob, Point::Calling(return_address), layout, methods, memory)?,
        })
    }

    /// Whether other code has taken its method's place.
    pub fn is_overwritten(&self, layout: &Layout, memory: &Remote) -> bool {
        memory.u32(self.blob + layout.blob.compile_id).is_some_and(|now| now != self.compile_id)
    }
}

impl Weighed for CallSite {
    fn heap_bytes(&self) -> usize {
        self.functions.heap_bytes()
    }
}

/// The methods at a point in a blob, inlined ones first.
pub fn functions_at(
    blob: &Blob,
    point: Point,
    layout: &Layout,
    methods: &mut Methods,
    memory: &Remote,
) -> Option<Vec<Position>> {
    let Some(mut scope) = scope_at(blob, point, layout, memory).filter(|scope| *scope != 0) else {
        let method = memory.pointer(blob.address + layout.blob.method)?;
        return Some(vec![methods.get(method, layout, memory)?.at_index(0)]);
    };
    let scopes = layout.blob.scopes.of(blob.address, memory)?;
    let metadata = layout.blob.metadata.of(blob.address, memory)?;
    let mut functions = Vec::new();
    while scope != 0 && functions.len() < MAX_INLINING_DEPTH {
        // A scope has its caller's, and then its method's index and its bytecode's, each plus one.
        let mut bytes = (scopes + u64::from(scope)..).map_while(|address| memory.u8(address));
        let mut next = || numbers::unsigned(&mut bytes, layout.packed_excess);
        let (caller, method_index, bytecode_index) = (next()?, next()?.checked_sub(1)?, next()?.saturating_sub(1));
        let method = memory.pointer(metadata + u64::from(method_index) * WORD)?;
        functions.push(methods.get(method, layout, memory)?.at_index(bytecode_index.try_into().unwrap_or(0)));
        scope = caller;
    }
    Some(functions)
}

/// The scope of the first listed place, or `PcDesc`, after a point. Each call is listed, and other places only now and then.
fn scope_at(blob: &Blob, point: Point, layout: &Layout, memory: &Remote) -> Option<u32> {
    if point.address() < blob.frame_complete {
        return None;
    }
    let layout = &layout.blob;
    let wanted = i32::try_from(point.address().checked_sub(blob.code)?).ok()?;
    let first = layout.places.of(blob.address, memory)?;
    let count = layout.places_end.of(blob.address, memory)?.checked_sub(first)? / layout.place_bytes;
    let field = |index, offset| first + index * layout.place_bytes + offset;
    let next = partition_point(count, |index| Some(memory.i32(field(index, layout.place_code))? <= wanted))?;
    memory.u32(field(next, layout.place_scope)).filter(|_| next < count)
}
