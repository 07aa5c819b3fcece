// Everything that uses the form library is fetched when it is first opened.
import { lazy } from "react";

export const DestinationDialog = lazy(() => import("../destinations/destination-dialog"));
export const KeyDialog = lazy(() => import("../settings/key-dialog"));
export const MemberDialog = lazy(() => import("../settings/member-dialog"));
export const PauseDialog = lazy(() => import("../destinations/pause-dialog"));
export const RangeDialog = lazy(() => import("./range-dialog"));
export const RequestRetryDialog = lazy(() => import("../trace/request-retry-dialog"));
export const RotateDialog = lazy(() => import("../sources/rotate-dialog"));
export const SignIn = lazy(() => import("../shell/sign-in"));
export const SourceDialog = lazy(() => import("../sources/source-dialog"));
export const ThresholdsDialog = lazy(() => import("../alerts/thresholds-dialog"));
export const TransformationDialog = lazy(() => import("../transformations/transformation-dialog"));
