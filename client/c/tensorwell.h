/* libtensorwell: the engine in your own process, for any language that can call
 * C. Requests and replies are the messages of tensorwell.v1, as JSON or
 * serialised, so this interface does not change when the API grows. See
 * docs/api.md.
 *
 * An engine is safe on many threads, and in the child of a fork. A call is for
 * one thread at a time. */
#ifndef TENSORWELL_CLIENT_C_TENSORWELL_H_
#define TENSORWELL_CLIENT_C_TENSORWELL_H_

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tensorwell_engine tensorwell_engine;
typedef struct tensorwell_call tensorwell_call;

/* Reads the server's environment variables for limits and threads; a bad one
 * fails every call. It starts no thread. NULL if memory is short. */
tensorwell_engine* tensorwell_engine_new(void);

/* Its calls may outlive it. Takes NULL. */
void tensorwell_engine_free(tensorwell_engine* engine);

/* Writes the raw elements of a TensorSpec to `out`, whose size must be theirs,
 * and blocks until they are there. Returns a gRPC status code, 0 for OK. On an
 * error, as much of its message as fits goes to `error`, which may be NULL. All
 * texts end in a NUL. */
int tensorwell_fill_json(tensorwell_engine* engine, const char* spec, void* out,
                         size_t out_size, char* error, size_t error_size);

/* The raw elements of a tensor. */
typedef struct tensorwell_bytes {
  const void* data;
  size_t size;
} tensorwell_bytes;

enum { TENSORWELL_NOT_PASSED = -1 };

/* Judges a kernel by a CheckRequest whose tensors have only a shape and a
 * dtype. `tensors` has their elements: those of operands, in the order of field
 * numbers and depth first, and then those of `actual` if there is one. Returns
 * 0 if it passes, TENSORWELL_NOT_PASSED, or the status code of a refusal.
 * `text` gets the report or the error. */
int tensorwell_check_json(tensorwell_engine* engine, const char* request,
                          const tensorwell_bytes* tensors, size_t count,
                          char* text, size_t text_size);

/* Calls any RPC, such as "Det", with one request. Returns a status code.
 * `reply` gets a line of JSON for each reply, or else the error, which is
 * OUT_OF_RANGE if they do not fit. */
int tensorwell_call_json(tensorwell_engine* engine, const char* method,
                         const char* request, char* reply, size_t reply_size);

/* As tensorwell_fill_json, but for a serialised FillRequest. */
int tensorwell_fill(tensorwell_engine* engine, const void* request,
                    size_t request_size, void* out, size_t out_size,
                    char* error, size_t error_size);

/* A call of any RPC, such as "Describe". Unlike tensorwell_fill it can be timed
 * and cancelled. Its first request starts it. NULL if memory is short. */
tensorwell_call* tensorwell_call_new(tensorwell_engine* engine,
                                     const char* method);

/* A Fill that has no replies, and writes to `out` as tensorwell_fill does.
 * `out` must live until the call is freed.
 *
 * If `out` is NULL, it only checks the request. Its one reply is then a
 * FillResponse with the shape, the dtype and the total, but no elements. */
tensorwell_call* tensorwell_call_new_fill(tensorwell_engine* engine, void* out,
                                          size_t out_size);

/* Cancels what is left of the call, and waits until no thread works on it.
 * Takes NULL. */
void tensorwell_call_free(tensorwell_call* call);

/* What tensorwell_call_wait returns. */
enum {
  TENSORWELL_FINISHED = 0,      /* See tensorwell_call_code. */
  TENSORWELL_REPLY = 1,         /* See tensorwell_call_reply. */
  TENSORWELL_WANTS_REQUEST = 2, /* Send one, or end the input. */
  TENSORWELL_TIMED_OUT = 3      /* The call goes on. */
};

/* Waits for the next event, for at most `seconds` unless that is negative. */
int tensorwell_call_wait(tensorwell_call* call, double seconds);

/* Copies a request. StreamDet and Check want any number, and then an end.
 * Sending or ending when the call wants no request fails the call. */
void tensorwell_call_send(tensorwell_call* call, const void* request,
                          size_t size);
void tensorwell_call_end_input(tensorwell_call* call);

/* In place of the requests that would carry an `operand_piece`, lends Check all
 * raw elements of that operand. They must not change until the call is freed.
 */
void tensorwell_call_lend(tensorwell_call* call, const void* elements,
                          size_t size);

/* The last reply, valid until the next wait. */
const void* tensorwell_call_reply(const tensorwell_call* call, size_t* size);

/* The outcome of a finished call: a gRPC status code, its message, and one of
 * its trailers, which is empty if absent. A text is valid until the next use of
 * the call. */
int tensorwell_call_code(const tensorwell_call* call);
const char* tensorwell_call_message(tensorwell_call* call);
const char* tensorwell_call_trailer(tensorwell_call* call, const char* name);

#ifdef __cplusplus
}
#endif

#endif /* TENSORWELL_CLIENT_C_TENSORWELL_H_ */
