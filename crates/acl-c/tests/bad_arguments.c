// Wrong arguments get a status and a message that names them: bad_arguments dense.onnx

#include "expect.h"

static const char *path;
static acl_context *context;
static acl_model *model;
static acl_session *session;

static float x[8];
static const acl_view input = {x, ACL_F32, 2, {1, 3}, NULL};

static void null_pointers_are_refused(void) {
    acl_model *no_model = model;
    acl_session *no_session;
    acl_tensors *tensors;
    const acl_model_info *info;
    const char *const *names;
    acl_view view;
    size_t count;
    INVALID(acl_context_create(NULL, NULL), "context is null");
    INVALID(acl_context_threads(NULL, &count), "context is null");
    INVALID(acl_context_threads(context, NULL), "threads is null");
    INVALID(acl_model_load(NULL, path, NULL, &no_model), "context is null");
    EXPECT(no_model == NULL);
    INVALID(acl_model_load(context, NULL, NULL, &no_model), "path is null");
    INVALID(acl_model_load(context, path, NULL, NULL), "model is null");
    INVALID(acl_model_from_bytes(context, NULL, 9, NULL, &no_model), "bytes is null");
    INVALID(acl_model_from_operator(context, NULL, &no_model), "description is null");
    INVALID(acl_model_describe(NULL, &info), "model is null");
    INVALID(acl_model_describe(model, NULL), "info is null");
    INVALID(acl_model_output_shapes(NULL, NULL, &input, 1, &view, 1), "model is null");
    INVALID(acl_model_output_shapes(model, NULL, &input, 1, NULL, 1), "outputs is null");
    INVALID(acl_session_create(NULL, NULL, &no_session), "model is null");
    INVALID(acl_session_input_names(NULL, &names, &count), "session is null");
    INVALID(acl_session_output_names(session, &names, NULL), "count is null");
    INVALID(acl_session_run(NULL, NULL, &input, 1, &tensors), "session is null");
    INVALID(acl_session_run(session, NULL, NULL, 1, &tensors), "inputs is null");
    INVALID(acl_session_run(session, NULL, &input, 1, NULL), "outputs is null");
    INVALID(acl_session_run_into(session, NULL, &input, 1, NULL, 1), "outputs is null");
    INVALID(acl_session_get_state(session, NULL, &tensors), "name is null");
    INVALID(acl_session_set_state(session, "x", NULL), "value is null");
    INVALID(acl_session_cached_length(NULL, &count), "session is null");
    INVALID(acl_session_reserve(NULL, 1), "session is null");
    INVALID(acl_session_rewind(NULL, 1), "session is null");
    INVALID(acl_session_reset(NULL), "session is null");
    INVALID(acl_session_cancel(NULL), "session is null");
    INVALID(acl_tensors_count(NULL, &count), "tensors is null");
    INVALID(acl_tensors_get(NULL, 0, &view), "tensors is null");
    OK(acl_tensors_free(NULL));
}

static acl_status run(acl_view view) {
    acl_tensors *outputs;
    const acl_status status = acl_session_run(session, NULL, &view, 1, &outputs);
    acl_tensors_free(outputs);
    return status;
}

static void wrong_inputs_are_refused(void) {
    const ptrdiff_t huge[] = {1, PTRDIFF_MAX};
    INVALID(run((acl_view){NULL, ACL_F32, 2, {1, 3}, NULL}), "null pointer");
    INVALID(run((acl_view){(char *)x + 1, ACL_F32, 2, {1, 3}, NULL}), "not aligned");
    INVALID(run((acl_view){x, 8, 2, {1, 3}, NULL}), "8 is no data type");
    INVALID(run((acl_view){x, ACL_I32, 2, {1, 3}, NULL}), "the model wants");
    INVALID(run((acl_view){x, ACL_F32, 9, {1, 3}, NULL}), "rank 9");
    INVALID(run((acl_view){x, ACL_F32, -1, {1, 3}, NULL}), "rank -1");
    INVALID(run((acl_view){x, ACL_F32, 2, {-1, 3}, NULL}), "-1 is no size");
    INVALID(run((acl_view){x, ACL_F32, 2, {INT64_MAX, 3}, NULL}), "input \"x\"");
    INVALID(run((acl_view){x, ACL_F32, 2, {1, 3}, huge}), "input \"x\"");
    OK(run(input));

    acl_tensors *outputs;
    acl_view view;
    INVALID(acl_session_run(session, NULL, &input, 0, &outputs), "0 views");
    INVALID(acl_session_run(session, NULL, &input, SIZE_MAX, &outputs), "cannot have");
    INVALID(acl_session_run(session, (const char *[]){"z"}, &input, 1, &outputs), "no input \"z\"");
    INVALID(acl_session_run(session, (const char *[]){"\xff"}, &input, 1, &outputs), "not UTF-8");
    INVALID(acl_session_get_state(session, "x", &outputs), "no state");
    INVALID(acl_model_output_shapes(model, NULL, &input, 1, &view, 2), "2 views for 1 outputs");
    OK(acl_session_run(session, (const char *[]){"x"}, &input, 1, &outputs));
    INVALID(acl_tensors_get(outputs, 1, &view), "no tensor 1");
    OK(acl_tensors_free(outputs));
}

static acl_status run_into(float *y, int64_t width, const ptrdiff_t *strides) {
    const acl_view_mut output = {y, ACL_F32, 2, {1, width}, strides};
    return acl_session_run_into(session, NULL, &input, 1, &output, 1);
}

static void wrong_outputs_are_refused(void) {
    const ptrdiff_t repeating[] = {2, 0}, backwards[] = {2, -1};
    INVALID(run_into(x + 2, 2, NULL), "output 0 overlaps input \"x\"");
    INVALID(run_into(x + 3, 2, backwards), "output 0 overlaps input \"x\"");
    INVALID(run_into(x + 3, 2, repeating), "overlaps itself");
    INVALID(run_into(x + 3, 3, NULL), "but its buffer is");
    OK(run_into(x + 3, 2, NULL));
    const acl_view_mut both[] = {{x + 3, ACL_F32, 1, {2}, NULL}, {x + 4, ACL_F32, 1, {2}, NULL}};
    INVALID(acl_session_run_into(session, NULL, &input, 1, both, 2), "1 overlaps output 0");
}

static void wrong_files_are_refused(void) {
    acl_model *none;
    FAILS(acl_model_load(context, "missing.onnx", NULL, &none), ACL_SYSTEM_ERROR, "missing.onnx");
    INVALID(acl_model_load(context, "\xc0.onnx", NULL, &none), "path is not UTF-8");
    INVALID(acl_model_from_bytes(context, NULL, 0, NULL, &none), "empty");
    const acl_external_data lost = {"weights", NULL, 4};
    const acl_model_options options = {
        .struct_size = sizeof options, .external_data = &lost, .external_data_count = 1,
    };
    INVALID(acl_model_load(context, path, &options, &none), "external data is null");
}

static void options_may_be_older_or_newer(void) {
    struct {
        acl_context_options known;
        size_t unknown;
    } options = {{.threads = 3}, 0};
    acl_context *made;
    size_t threads;
    INVALID(acl_context_create(&options.known, &made), "struct_size of 0");

    options.known.struct_size = sizeof options;
    OK(acl_context_create(&options.known, &made));
    OK(acl_context_free(made));
    options.unknown = 1;
    FAILS(acl_context_create(&options.known, &made), ACL_UNSUPPORTED, "newer acl");

    // On the heap, so that the sanitizer sees a copy of more than it has.
    size_t *older = malloc(2 * sizeof *older);
    older[0] = 2 * sizeof *older;
    older[1] = 3;
    OK(acl_context_create((const acl_context_options *)older, &made));
    OK(acl_context_threads(made, &threads));
    EXPECT(threads == 3);
    OK(acl_context_free(made));
    free(older);
}

static acl_status make(const char *name, acl_attribute attribute, acl_operand operand) {
    const acl_operator description = {
        .struct_size = sizeof description, .name = name,
        .attributes = &attribute, .attribute_count = 1, .operands = &operand, .operand_count = 1,
    };
    acl_model *made;
    const acl_status status = acl_model_from_operator(context, &description, &made);
    acl_model_free(made);
    return status;
}

static void wrong_operators_are_refused(void) {
    const acl_attribute alpha = {"alpha", ACL_ATTRIBUTE_FLOAT, x, 0};
    const acl_operand src = {ACL_OPERAND_INPUT, input};
    OK(make("Elu", alpha, src));
    INVALID(make(NULL, alpha, src), "name is null");
    FAILS(make("Unheard", alpha, src), ACL_UNSUPPORTED, "Unheard");
    FAILS(make("Relu", alpha, src), ACL_UNSUPPORTED, "alpha");
    INVALID(make("Elu", (acl_attribute){"alpha", 5, x, 0}, src), "5 is no type of attribute");
    INVALID(make("Elu", (acl_attribute){"alpha", ACL_ATTRIBUTE_FLOAT, NULL, 0}, src), "is null");
    INVALID(make("Elu", (acl_attribute){"alpha", ACL_ATTRIBUTE_STRING, "", 0}, src), "a float");
    INVALID(make("Elu", alpha, (acl_operand){3, input}), "3 is no kind of operand");
}

static void operands_that_do_not_suit_are_refused(void) {
    const acl_operand operands[] = {{ACL_OPERAND_INPUT, input}, {ACL_OPERAND_CONSTANT, input}};
    const acl_operator product = {
        .struct_size = sizeof product, .name = "MatMul", .operands = operands, .operand_count = 2,
    };
    acl_model *made;
    INVALID(acl_model_from_operator(context, &product, &made), "MatMul");
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    path = argv[1];
    OK(acl_context_create(NULL, &context));
    OK(acl_model_load(context, path, NULL, &model));
    OK(acl_session_create(model, NULL, &session));
    null_pointers_are_refused();
    wrong_inputs_are_refused();
    wrong_outputs_are_refused();
    wrong_files_are_refused();
    options_may_be_older_or_newer();
    wrong_operators_are_refused();
    operands_that_do_not_suit_are_refused();
    OK(acl_context_free(context));
    OK(acl_model_free(model));
    OK(acl_session_free(session));
    return 0;
}
