// Runs a model: run_model dense.onnx
//
// That file holds y = Relu(x W + b), for a batch of any size, with
// W = [[1, -1], [2, 0], [3, 1]] and b = [0.5, -1].

#include <acl.h>
#include <stdio.h>
#include <stdlib.h>

static void check(acl_status status) {
    if (status != ACL_OK) {
        fprintf(stderr, "%s\n", acl_last_message());
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: run_model dense.onnx\n");
        return EXIT_FAILURE;
    }
    acl_context *context;
    acl_model *model;
    acl_session *session;
    check(acl_context_create(NULL, &context));
    check(acl_model_load(context, argv[1], NULL, &model));
    check(acl_session_create(model, NULL, &session));

    const float x[2][3] = {{1, 2, 3}, {-1, 0, 0.25f}};
    const acl_view input = {x, ACL_F32, 2, {2, 3}, NULL};
    acl_tensors *outputs;
    acl_view output;
    check(acl_session_run(session, NULL, &input, 1, &outputs));
    check(acl_tensors_get(outputs, 0, &output));

    const float *y = output.data, expected[4] = {14.5f, 1, 0.25f, 0.25f};
    int is_right = output.rank == 2 && output.shape[0] == 2 && output.shape[1] == 2;
    for (int i = 0; is_right && i < 4; i++) {
        printf("y[%d][%d] = %g\n", i / 2, i % 2, y[i]);
        is_right = y[i] == expected[i];
    }

    acl_tensors_free(outputs);
    acl_session_free(session);
    acl_model_free(model);
    acl_context_free(context);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
