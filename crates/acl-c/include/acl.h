// acl: machine-learning operators and ONNX models on the CPU. See docs/c.md.
//
// - Functions return an acl_status, and acl_last_message() tells why one failed.
// - Null pointers are refused, except for options, empty arrays, the handle given to a function
//   that frees it, and where a comment allows one. Any other pointer must be valid.
// - Text is UTF-8, and ends with a zero.
// - Arguments are read during the call and not kept, except for a context's scheduler.
// - Handles may be freed in any order, but not while another thread uses them.
// - A struct with a `struct_size` may gain fields. Zero it, and set that to its sizeof.

#ifndef ACL_ML_H
#define ACL_ML_H

// `cargo xtask c header` writes this file from the Rust sources, with cbindgen.

#include <stddef.h>
#include <stdint.h>

// The most axes that a tensor has.
#define ACL_MAX_RANK 8

// Stands for a size or a rank that is left open.
#define ACL_ANY -1

// How a call ended. Later releases may add failures.
typedef enum acl_status {
    // It succeeded.
    ACL_OK = 0,
    // An argument, a tensor or a model breaks a rule.
    ACL_INVALID_ARGUMENT = 1,
    // The request is well formed, but acl does not implement it.
    ACL_UNSUPPORTED = 2,
    // Memory could not be allocated.
    ACL_OUT_OF_MEMORY = 3,
    // The operating system refused a file or a thread.
    ACL_SYSTEM_ERROR = 4,
    // `acl_session_cancel` stopped the run.
    ACL_CANCELLED = 5,
    // acl has a bug. A session in which that happened can only be freed.
    ACL_INTERNAL_ERROR = 6,
} acl_status;

// The threads that work runs on, and its precision. Any number of threads may share one.
typedef struct acl_context acl_context;

// A network or one operator, with its weights packed. Any number of threads may share one.
typedef struct acl_model acl_model;

// One user of a model, with its own scratch memory and state. It may move between threads, but
// serves one call at a time and refuses others meanwhile, except for `acl_session_cancel`.
typedef struct acl_session acl_session;

// A list of row-major tensors that never change. Any number of threads may share one.
typedef struct acl_tensors acl_tensors;

// One thread's part in a job. Any one call does all the work that the others leave.
typedef void (*acl_job)(void *job_data, size_t index);

// Calls `job(job_data, index)` from up to `threads` threads, each with its own index below
// `threads`, and returns when those calls have. A busy scheduler may make fewer calls. It may be
// called from several threads at once, and must not throw or jump out.
typedef void (*acl_scheduler)(void *user_data, size_t threads, acl_job job, void *job_data);

// How a context is made. Zero is each field's default.
typedef struct acl_context_options {
    // `sizeof(acl_context_options)`.
    size_t struct_size;
    // The threads of `scheduler`, or else of a new pool. Zero shares the process's default pool.
    size_t threads;
    // If not zero, products may trade precision for speed.
    size_t fast_math;
    // Your own source of threads. It needs `threads`.
    acl_scheduler scheduler;
    // What `scheduler` is given. It must outlive the context, its models and their sessions.
    void *user_data;
} acl_context_options;

// The size of a dimension that a model names.
typedef struct acl_dim {
    // The model's name for it.
    const char *name;
    // Its size.
    size_t size;
} acl_dim;

// A file of external data that is in memory.
typedef struct acl_external_data {
    // The model's name for the file.
    const char *location;
    // Its content.
    const void *bytes;
    // The length of `bytes`.
    size_t size;
} acl_external_data;

// How a model is loaded. Zero is each field's default.
typedef struct acl_model_options {
    // `sizeof(acl_model_options)`.
    size_t struct_size;
    // If not zero, constants are not folded and nodes are not fused.
    size_t skip_optimizer;
    // The sizes that operators choose their methods for. Runs may still have others.
    const struct acl_dim *dims;
    // The length of `dims`.
    size_t dim_count;
    // Files that go before those beside the model.
    const struct acl_external_data *external_data;
    // The length of `external_data`.
    size_t external_data_count;
} acl_model_options;

// The type of a tensor's elements. The numbers are ONNX's.
typedef int32_t acl_data_type;

// An input or an output of a model, as far as it is known before a run.
typedef struct acl_port {
    // The name by which it is fed or selected.
    const char *name;
    // The type of the elements.
    acl_data_type data_type;
    // How many axes it has, or `ACL_ANY`.
    int32_t rank;
    // The size of each axis, or `ACL_ANY`.
    int64_t shape[ACL_MAX_RANK];
    // The name of each size that is open, and null for the others.
    const char *dim_names[ACL_MAX_RANK];
} acl_port;

// One entry of a model's metadata.
typedef struct acl_property {
    // Its name.
    const char *key;
    // Its text.
    const char *value;
} acl_property;

// What a model takes, gives and says about itself. Text that the file leaves out is empty.
// Later releases may add fields at the end.
typedef struct acl_model_info {
    // What each run must be given.
    const struct acl_port *inputs;
    // The length of `inputs`.
    size_t input_count;
    // What each run gives.
    const struct acl_port *outputs;
    // The length of `outputs`.
    size_t output_count;
    // The name of its graph.
    const char *name;
    // What it is for.
    const char *description;
    // Whose it is.
    const char *domain;
    // Its own version.
    int64_t version;
    // The tool that wrote it.
    const char *producer;
    // The version of that tool.
    const char *producer_version;
    // Anything else, sorted by key.
    const struct acl_property *properties;
    // The length of `properties`.
    size_t property_count;
} acl_model_info;

// A tensor in memory that acl only reads.
typedef struct acl_view {
    // The element whose indices are all zero, aligned to its size. It may be null if none exists.
    const void *data;
    // The type of the elements.
    acl_data_type data_type;
    // How many axes it has.
    int32_t rank;
    // The size of each axis, outermost first.
    int64_t shape[ACL_MAX_RANK];
    // The step along each axis, in elements and of any sign. Null means row-major with no gaps.
    const ptrdiff_t *strides;
} acl_view;

// What an attribute's `values` point to. The numbers are ONNX's.
typedef int32_t acl_attribute_type;

// An attribute of an operator.
typedef struct acl_attribute {
    // ONNX's name for it.
    const char *name;
    // What `values` points to.
    acl_attribute_type value_type;
    // The value, or the first of an array.
    const void *values;
    // The length of an array. The other types ignore it.
    size_t count;
} acl_attribute;

// Where an operand's elements come from.
typedef int32_t acl_operand_kind;

// What ONNX calls an input of an operator.
typedef struct acl_operand {
    // Where its elements come from.
    acl_operand_kind kind;
    // Its type and shape, and a constant's elements.
    struct acl_view view;
} acl_operand;

// An operator, as a node of an ONNX file has it. Zero is the default of each field but `name`.
typedef struct acl_operator {
    // `sizeof(acl_operator)`.
    size_t struct_size;
    // Such as `Conv`. docs/onnx-operators.md lists them.
    const char *name;
    // Such as `com.microsoft`. Null is the standard domain.
    const char *domain;
    // The version of the standard domain. Zero is the newest.
    size_t opset;
    // In any order.
    const struct acl_attribute *attributes;
    // The length of `attributes`.
    size_t attribute_count;
    // In ONNX's order.
    const struct acl_operand *operands;
    // The length of `operands`.
    size_t operand_count;
    // How many of its outputs are wanted. Zero is one.
    size_t output_count;
    // If not zero, the axis that ONNX has second comes last: NHWC, and OHWI for weights. That
    // holds for the first operand, the others of its rank, and the first output.
    size_t channels_last;
} acl_operator;

// An input whose value is what an output was in the last run. It starts as zeros.
typedef struct acl_state {
    // The input's name, which is also the state's.
    const char *input;
    // The output's name.
    const char *output;
} acl_state;

// What a session keeps and gives. Zero is each field's default.
typedef struct acl_session_options {
    // `sizeof(acl_session_options)`.
    size_t struct_size;
    // If not zero, a decoder's past keys and values are states.
    size_t kv_cache;
    // Other states.
    const struct acl_state *states;
    // The length of `states`.
    size_t state_count;
    // The sizes that states start with, such as the length of a static cache.
    const struct acl_dim *dims;
    // The length of `dims`.
    size_t dim_count;
    // The names of the outputs that runs give, in order. By default they are all but the states.
    const char *const *outputs;
    // The length of `outputs`.
    size_t output_count;
} acl_session_options;

// A tensor in memory that acl writes. No two of its indices may name one element.
typedef struct acl_view_mut {
    // As in `acl_view`.
    void *data;
    // As in `acl_view`.
    acl_data_type data_type;
    // As in `acl_view`.
    int32_t rank;
    // As in `acl_view`.
    int64_t shape[ACL_MAX_RANK];
    // As in `acl_view`.
    const ptrdiff_t *strides;
} acl_view_mut;

// One `float`.
#define ACL_ATTRIBUTE_FLOAT 1

// One `int64_t`.
#define ACL_ATTRIBUTE_INT 2

// The characters of one text.
#define ACL_ATTRIBUTE_STRING 3

// One `acl_view`.
#define ACL_ATTRIBUTE_TENSOR 4

// An array of `float`.
#define ACL_ATTRIBUTE_FLOATS 6

// An array of `int64_t`.
#define ACL_ATTRIBUTE_INTS 7

// An array of `const char *`.
#define ACL_ATTRIBUTE_STRINGS 8

// An optional operand that is left out. Its view is ignored.
#define ACL_OPERAND_ABSENT 0

// Each run is given them. Only the view's type and shape count, and sizes may be `ACL_ANY`.
#define ACL_OPERAND_INPUT 1

// They are copied from the view and packed, once.
#define ACL_OPERAND_CONSTANT 2

// The type of an output that only a run can tell.
#define ACL_UNKNOWN_TYPE 0

// `float`.
#define ACL_F32 1

// `uint8_t`.
#define ACL_U8 2

// `int8_t`.
#define ACL_I8 3

// `uint16_t`.
#define ACL_U16 4

// `int16_t`.
#define ACL_I16 5

// `int32_t`.
#define ACL_I32 6

// `int64_t`.
#define ACL_I64 7

// One byte, true when it is not zero.
#define ACL_BOOL 9

// IEEE half precision.
#define ACL_F16 10

// `double`.
#define ACL_F64 11

// `uint32_t`.
#define ACL_U32 12

// `uint64_t`.
#define ACL_U64 13

// The upper 16 bits of a `float`.
#define ACL_BF16 16

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes a context.
enum acl_status acl_context_create(const struct acl_context_options *options,
                                   struct acl_context **context);

// Tells how many threads share a run's work.
enum acl_status acl_context_threads(const struct acl_context *context, size_t *threads);

// Frees a context. Its models keep working.
enum acl_status acl_context_free(struct acl_context *context);

// Loads an ONNX file, and any external data in its folder.
enum acl_status acl_model_load(const struct acl_context *context,
                               const char *path,
                               const struct acl_model_options *options,
                               struct acl_model **model);

// Loads an ONNX file that is in memory.
enum acl_status acl_model_from_bytes(const struct acl_context *context,
                                     const void *bytes,
                                     size_t size,
                                     const struct acl_model_options *options,
                                     struct acl_model **model);

// Gives a model's inputs, outputs and metadata, which last until it is freed.
enum acl_status acl_model_describe(const struct acl_model *model,
                                   const struct acl_model_info **info);

// Tells the type and shape of every output for these inputs, as row-major views with null `data`.
// It runs only what shapes depend on. The inputs are given as to `acl_session_run`.
enum acl_status acl_model_output_shapes(const struct acl_model *model,
                                        const char *const *names,
                                        const struct acl_view *inputs,
                                        size_t input_count,
                                        struct acl_view *outputs,
                                        size_t output_count);

// Frees a model. Its sessions keep working.
enum acl_status acl_model_free(struct acl_model *model);

// Makes a model of one operator. Its inputs are named `input0`, `input1` and so on, by their
// positions among the operands, and its outputs `output0` and so on.
enum acl_status acl_model_from_operator(const struct acl_context *context,
                                        const struct acl_operator *description,
                                        struct acl_model **model);

// Starts a session.
enum acl_status acl_session_create(const struct acl_model *model,
                                   const struct acl_session_options *options,
                                   struct acl_session **session);

// Gives the names of what each run must be given, in order. They last until the session is freed.
enum acl_status acl_session_input_names(const struct acl_session *session,
                                        const char *const **names,
                                        size_t *count);

// Gives the names of what each run gives, in order. They last until the session is freed.
enum acl_status acl_session_output_names(const struct acl_session *session,
                                         const char *const **names,
                                         size_t *count);

// Runs the model, and gives outputs that outlast later runs and the session. `names` has the name
// of each input, or is null if they are in the session's order.
enum acl_status acl_session_run(struct acl_session *session,
                                const char *const *names,
                                const struct acl_view *inputs,
                                size_t input_count,
                                struct acl_tensors **outputs);

// Like `acl_session_run`, into a view of the right type and shape for each output. The memory
// from an output's lowest element to its highest may not meet that of another output or an input.
enum acl_status acl_session_run_into(struct acl_session *session,
                                     const char *const *names,
                                     const struct acl_view *inputs,
                                     size_t input_count,
                                     const struct acl_view_mut *outputs,
                                     size_t output_count);

// Stops the run that is under way before its next step, or else the next run. That run fails with
// `ACL_CANCELLED`, and later ones go ahead. Any thread may call this at any time.
enum acl_status acl_session_cancel(struct acl_session *session);

// Frees a session.
enum acl_status acl_session_free(struct acl_session *session);

// Gives a copy of a state, as a list of one tensor. It has no value until it is set or run.
enum acl_status acl_session_get_state(struct acl_session *session,
                                      const char *name,
                                      struct acl_tensors **value);

// Copies `value` to a state.
enum acl_status acl_session_set_state(struct acl_session *session,
                                      const char *name,
                                      const struct acl_view *value);

// Tells how many positions the states that grow have. For a decoder, those are the tokens so far.
enum acl_status acl_session_cached_length(struct acl_session *session, size_t *length);

// Makes room for the states to grow to `length`. Otherwise they double when they are full.
enum acl_status acl_session_reserve(struct acl_session *session, size_t length);

// Drops all but the first `length` positions. It fails if a state that does not grow has been
// rewritten since then.
enum acl_status acl_session_rewind(struct acl_session *session, size_t length);

// Starts the states afresh.
enum acl_status acl_session_reset(struct acl_session *session);

// Why this thread's last failed call failed. It is never null, and lasts until the next failure.
const char *acl_last_message(void);

// Tells how many tensors there are.
enum acl_status acl_tensors_count(const struct acl_tensors *tensors, size_t *count);

// Gives a view of one tensor, which lasts until the list is freed.
enum acl_status acl_tensors_get(const struct acl_tensors *tensors,
                                size_t index,
                                struct acl_view *view);

// Frees the tensors.
enum acl_status acl_tensors_free(struct acl_tensors *tensors);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* ACL_ML_H */
