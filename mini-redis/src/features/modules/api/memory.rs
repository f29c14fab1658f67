//! Allocating.

use std::ffi::c_int;
use std::rc::Rc;

use super::super::context::{Context, OK};
use super::super::ffi::{Block, CText, Opaque};
use super::functions;

functions! {
    Alloc = allocate,
    TryAlloc = try_allocate,
    Calloc = allocate_zeroed,
    TryCalloc = try_allocate_zeroed,
    Realloc = resize,
    TryRealloc = try_resize,
    Free = free,
    Strdup = copy_text,
    MallocSize = size,
    MallocUsableSize = size,
    PoolAlloc = allocate_for_callback,
    AutoMemory = free_automatically,
    RegisterDefragFunc = offer_defrag,
    RegisterDefragFunc2 = offer_defrag,
    RegisterDefragCallbacks = offer_defrag,
    DefragAlloc = leave_in_place,
    DefragRedisModuleString = leave_in_place,
}

extern "C" fn allocate(len: usize) -> Block {
    try_allocate(len).or_abort()
}

extern "C" fn try_allocate(len: usize) -> Block {
    Block::new(len, false)
}

extern "C" fn allocate_zeroed(count: usize, len: usize) -> Block {
    try_allocate_zeroed(count, len).or_abort()
}

extern "C" fn try_allocate_zeroed(count: usize, len: usize) -> Block {
    count
        .checked_mul(len)
        .map_or(Block::NULL, |len| Block::new(len, true))
}

extern "C" fn resize(block: Block, len: usize) -> Block {
    block.resize(len).or_abort()
}

extern "C" fn try_resize(block: Block, len: usize) -> Block {
    block.resize(len)
}

extern "C" fn free(block: Block) {
    block.free();
}

extern "C" fn copy_text(text: CText) -> Block {
    Block::copy_of(text.bytes())
}

extern "C" fn size(block: Block) -> usize {
    block.size()
}

extern "C" fn allocate_for_callback(context: &Context, len: usize) -> *mut u8 {
    if len == 0 {
        return std::ptr::null_mut();
    }
    let block = allocate(len);
    let start = block.as_ptr();
    context.scratch.borrow_mut().push(block);
    start
}

extern "C" fn free_automatically(context: &Context) {
    context.pool.get_or_init(Rc::default);
}

/// It is only an offer, and `activedefrag` leaves modules' memory where it is.
extern "C" fn offer_defrag() -> c_int {
    OK
}

/// Null says that the block has not moved.
extern "C" fn leave_in_place() -> Opaque {
    Opaque::NULL
}
