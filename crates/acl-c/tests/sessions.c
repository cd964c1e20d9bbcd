// What the examples leave out: sessions dense.onnx

#include <pthread.h>

#include "expect.h"

static acl_context *context;

static acl_model *from_bytes(const char *path) {
    char bytes[1024];
    FILE *file = fopen(path, "rb");
    EXPECT(file != NULL);
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    const acl_dim batch = {"batch", 2};
    const acl_model_options options = {
        .struct_size = sizeof options, .dims = &batch, .dim_count = 1,
    };
    acl_model *model;
    OK(acl_model_from_bytes(context, bytes, size, &options, &model));
    return model;
}

static void a_model_describes_itself(const acl_model *model) {
    const acl_model_info *info;
    OK(acl_model_describe(model, &info));
    EXPECT(info->input_count == 1 && info->output_count == 1 && info->property_count == 1);
    const acl_port x = info->inputs[0];
    EXPECT(!strcmp(x.name, "x") && x.data_type == ACL_F32 && x.rank == 2);
    EXPECT(x.shape[0] == ACL_ANY && !strcmp(x.dim_names[0], "batch"));
    EXPECT(x.shape[1] == 3 && x.dim_names[1] == NULL);
    EXPECT(!strcmp(info->outputs[0].name, "y") && !strcmp(info->name, "dense"));
    EXPECT(!strcmp(info->properties[0].key, "labels") && !strcmp(info->properties[0].value, "a,b"));

    const float batch[5][3] = {{0}};
    acl_view input = {batch, ACL_F32, 2, {5, 3}, NULL}, y;
    OK(acl_model_output_shapes(model, NULL, &input, 1, &y, 1));
    EXPECT(y.data_type == ACL_F32 && y.rank == 2 && y.shape[0] == 5 && y.shape[1] == 2);
}

static void strided_views_and_a_cancelled_run(const acl_model *model) {
    const float reversed[] = {3, 2, 1};
    float y[] = {-7, -7, -7};
    const acl_view input = {reversed + 2, ACL_F32, 2, {1, 3}, (ptrdiff_t[]){0, -1}};
    const acl_view_mut output = {y, ACL_F32, 2, {1, 2}, (ptrdiff_t[]){4, 2}};
    acl_session *session;
    OK(acl_session_create(model, NULL, &session));
    OK(acl_session_cancel(session));
    EXPECT(acl_session_run_into(session, NULL, &input, 1, &output, 1) == ACL_CANCELLED);
    OK(acl_session_run_into(session, NULL, &input, 1, &output, 1));
    EXPECT(y[0] == 14.5f && y[1] == -7 && y[2] == 1);
    OK(acl_session_free(session));
}

static void append(acl_session *session, int32_t item) {
    OK(acl_session_run_into(session, NULL, &(acl_view){&item, ACL_I32, 1, {1}, NULL}, 1, NULL, 0));
}

static void a_state_grows_and_rewinds(void) {
    const acl_operand list = {ACL_OPERAND_INPUT, {NULL, ACL_I32, 1, {ACL_ANY}, NULL}};
    const acl_attribute axis = {"axis", ACL_ATTRIBUTE_INT, &(int64_t){0}, 0};
    const acl_operator concat = {
        .struct_size = sizeof concat, .name = "Concat", .attributes = &axis, .attribute_count = 1,
        .operands = (acl_operand[]){list, list}, .operand_count = 2,
    };
    const acl_state state = {"input0", "output0"};
    const acl_session_options options = {
        .struct_size = sizeof options, .states = &state, .state_count = 1,
    };
    acl_model *model;
    acl_session *session;
    OK(acl_model_from_operator(context, &concat, &model));
    OK(acl_session_create(model, &options, &session));
    OK(acl_model_free(model));

    const char *const *names;
    size_t count;
    OK(acl_session_input_names(session, &names, &count));
    EXPECT(count == 1 && !strcmp(names[0], "input1"));
    const acl_view start = {(int32_t[]){1, 2}, ACL_I32, 1, {2}, NULL};
    OK(acl_session_set_state(session, "input0", &start));
    OK(acl_session_reserve(session, 8));
    append(session, 3);
    append(session, 4);
    OK(acl_session_rewind(session, 3));
    append(session, 9);

    acl_tensors *copy;
    acl_view items;
    OK(acl_session_get_state(session, "input0", &copy));
    OK(acl_session_reset(session));
    OK(acl_session_cached_length(session, &count));
    OK(acl_session_free(session));
    OK(acl_tensors_get(copy, 0, &items));
    EXPECT(count == 0 && items.shape[0] == 4 && !memcmp(items.data, (int32_t[]){1, 2, 3, 9}, 16));
    OK(acl_tensors_free(copy));
}

// The first element of the only output of an operator whose operands are constants.
static float first_result(acl_operator description, const acl_session_options *options) {
    acl_model *model;
    acl_session *session;
    acl_tensors *outputs;
    acl_view output;
    size_t count;
    description.struct_size = sizeof description;
    OK(acl_model_from_operator(context, &description, &model));
    OK(acl_session_create(model, options, &session));
    OK(acl_session_run(session, NULL, NULL, 0, &outputs));
    OK(acl_session_free(session));
    OK(acl_model_free(model));
    OK(acl_tensors_count(outputs, &count));
    OK(acl_tensors_get(outputs, 0, &output));
    EXPECT(count == 1 && output.data_type == ACL_F32);
    const float first = *(const float *)output.data;
    OK(acl_tensors_free(outputs));
    return first;
}

static void a_session_gives_the_selected_outputs(void) {
    const acl_operand pair = {ACL_OPERAND_CONSTANT, {(float[]){4, 5}, ACL_F32, 1, {2}, NULL}};
    const acl_operator split = {
        .name = "Split", .opset = 13, .operands = &pair, .operand_count = 1, .output_count = 2,
    };
    const acl_session_options second = {
        .struct_size = sizeof second, .outputs = (const char *[]){"output1"}, .output_count = 1,
    };
    EXPECT(first_result(split, &second) == 5);
}

static void attributes_hold_tensors_and_lists(void) {
    const acl_view six = {&(float){6}, ACL_F32, 0, {0}, NULL};
    acl_attribute value = {"value", ACL_ATTRIBUTE_TENSOR, &six, 0};
    const acl_operator constant = {.name = "Constant", .attributes = &value, .attribute_count = 1};
    EXPECT(first_result(constant, NULL) == 6);
    value = (acl_attribute){"value_floats", ACL_ATTRIBUTE_FLOATS, (float[]){7, 8}, 2};
    EXPECT(first_result(constant, NULL) == 7);

    // One step of one unit gives Relu(3 * 3), where the default would give its tanh.
    const acl_operand three = {ACL_OPERAND_CONSTANT, {&(float){3}, ACL_F32, 3, {1, 1, 1}, NULL}};
    const acl_attribute attributes[] = {
        {"hidden_size", ACL_ATTRIBUTE_INT, &(int64_t){1}, 0},
        {"activations", ACL_ATTRIBUTE_STRINGS, (const char *[]){"Relu"}, 1},
    };
    const acl_operator rnn = {
        .name = "RNN", .attributes = attributes, .attribute_count = 2,
        .operands = (acl_operand[]){three, three, three}, .operand_count = 3,
    };
    EXPECT(first_result(rnn, NULL) == 9);
}

typedef struct {
    acl_job job;
    void *job_data;
} Call;

typedef struct {
    int jobs;
    acl_session *running;
} Scheduler;

static void *second_thread(void *argument) {
    const Call *call = argument;
    call->job(call->job_data, 1);
    return NULL;
}

static void on_two_threads(void *user_data, size_t threads, acl_job job, void *job_data) {
    Scheduler *scheduler = user_data;
    EXPECT(threads == 2);
    if (scheduler->running) {
        scheduler->jobs++;
        INVALID(acl_session_reset(scheduler->running), "in use");
    }
    Call call = {job, job_data};
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, second_thread, &call) == 0);
    job(job_data, 0);
    pthread_join(thread, NULL);
}

static void the_callers_scheduler_does_the_work(void) {
    enum { COUNT = 1 << 20 };
    static float x[COUNT], y[COUNT];
    for (int i = 0; i < COUNT; i++) x[i] = (float)i;

    Scheduler scheduler = {0, NULL};
    acl_context_options options = {
        .struct_size = sizeof options, .scheduler = on_two_threads, .user_data = &scheduler,
    };
    acl_context *own;
    INVALID(acl_context_create(&options, &own), "threads, not 0");
    options.threads = 2;
    OK(acl_context_create(&options, &own));

    const acl_operand src = {ACL_OPERAND_INPUT, {x, ACL_F32, 1, {COUNT}, NULL}};
    const acl_operator neg = {
        .struct_size = sizeof neg, .name = "Neg", .operands = &src, .operand_count = 1,
    };
    const acl_view_mut dst = {y, ACL_F32, 1, {COUNT}, NULL};
    acl_model *model;
    OK(acl_model_from_operator(own, &neg, &model));
    OK(acl_session_create(model, NULL, &scheduler.running));
    OK(acl_session_run_into(scheduler.running, NULL, &src.view, 1, &dst, 1));
    EXPECT(scheduler.jobs > 0);
    for (int i = 0; i < COUNT; i++) EXPECT(y[i] == -x[i]);
    OK(acl_session_free(scheduler.running));
    OK(acl_model_free(model));
    OK(acl_context_free(own));
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    OK(acl_context_create(NULL, &context));
    acl_model *model = from_bytes(argv[1]);
    a_model_describes_itself(model);
    strided_views_and_a_cancelled_run(model);
    a_state_grows_and_rewinds();
    a_session_gives_the_selected_outputs();
    attributes_hold_tensors_and_lists();
    the_callers_scheduler_does_the_work();
    OK(acl_model_free(model));
    OK(acl_context_free(context));
    return 0;
}
